"""What outlives a run: artifacts, shrinking, replay, RED tests and hardening."""
