"""CorefUD: dependency treebanks with coreference."""
