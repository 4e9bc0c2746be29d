//! Running command and pattern gates on an exact tree.
