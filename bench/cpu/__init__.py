"""tilerow's CPU kernels beside their peers. docs/performance.md has the method."""
