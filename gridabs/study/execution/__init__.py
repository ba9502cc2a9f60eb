"""Running a plan, on threads or on a Dask cluster."""
