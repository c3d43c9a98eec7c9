"""Where rows come from: memory, sparse matrices, files, Polars, Dask and Spark."""
