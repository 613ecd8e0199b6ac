"""A store in a bucket, through fsspec or obstore."""
