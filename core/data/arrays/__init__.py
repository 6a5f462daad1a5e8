"""Array files: NumPy, MATLAB, HDF5 and IDX."""
