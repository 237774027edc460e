"""Prints the eigenvalues of two Matrix Market files, a matrix and its mass, or the singular values of one."""

import sys

from scipy import io, linalg

matrices = [io.mmread(path).toarray() for path in sys.argv[1:]]
print(*(linalg.eigvalsh if len(matrices) == 2 else linalg.svdvals)(*matrices))
