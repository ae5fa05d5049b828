"""The packaged gates. They share no logic with the witnesses that judge them."""
