"""Feature specs, name resolution, and the parsing of values into a `FeatureMatrix`."""
