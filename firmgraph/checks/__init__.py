"""What `firmgraph doctor` looks at. Nothing here changes, starts or downloads anything."""
