"""Images and their labels, from folders and zips. Imports no torch, since estimates read the data set too."""
