"""Forward plus backward: the training section of the benchmark."""
