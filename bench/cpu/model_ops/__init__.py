"""The losses, gates and quantization, beside PyTorch."""
