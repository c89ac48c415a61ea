"""In-sample protocols, which score a model on the very cells that it was built from.

They are an exhibit: they show how numbers like the paper's can arise, and say nothing of a method's accuracy.
Only notebook 07 uses them, and nothing in the core imports them.
"""
