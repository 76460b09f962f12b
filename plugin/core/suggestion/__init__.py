"""Where to label next: a sample of the unlabelled ground, and the sites in it that would teach a classifier most."""
