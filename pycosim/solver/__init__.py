"""Many instances of a model, stepped together with error control."""
