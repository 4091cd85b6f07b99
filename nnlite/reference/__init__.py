"""The kernels' equations in plain NumPy, written to be read. The kernels are checked by them."""
