"""The kernels' equations in plain NumPy, written to be read. The kernels are tested against them."""
