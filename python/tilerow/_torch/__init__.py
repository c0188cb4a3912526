"""Ops on PyTorch tensors. It is imported only once the user has imported PyTorch."""
