"""The public functions: check, lay out, call a family, restore the layout."""
