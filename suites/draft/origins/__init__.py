"""The places besides CI where a repository names its checks."""
