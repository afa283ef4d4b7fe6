"""What a call, or a plan for making it, is worth on average."""
