using NVMathNet.Interop;

namespace NVMathNet.Sparse;

/// <summary>What is known of a matrix.</summary>
public enum SparseMatrixStructure
{
    /// <summary>Nothing. The whole matrix is read, whatever the view.</summary>
    General,

    /// <summary>It equals its transpose, even if it is complex.</summary>
    Symmetric,

    /// <summary>It equals its conjugate transpose.</summary>
    Hermitian,

    /// <summary>Symmetric and positive definite. For a complex matrix, whose real part is then definite.</summary>
    SymmetricPositiveDefinite,

    /// <summary>Hermitian and positive definite.</summary>
    HermitianPositiveDefinite,
}

/// <summary>The part of a symmetric or Hermitian matrix that is read.</summary>
public enum SparseMatrixView
{
    /// <summary>All of it, which must have the declared symmetry.</summary>
    Full,

    /// <summary>The diagonal and what lies below it.</summary>
    Lower,

    /// <summary>The diagonal and what lies above it.</summary>
    Upper,
}

/// <summary>How to factorise. A solver reads these when it is created.</summary>
public sealed class DirectSolverOptions
{
    /// <summary>
    /// What is known of the matrix. Definite ones get Cholesky's factors, other symmetric ones LDL's, and the rest
    /// LU's.
    /// </summary>
    public SparseMatrixStructure Structure { get; set; }

    /// <summary>The part that is read.</summary>
    public SparseMatrixView View { get; set; }

    /// <summary>
    /// How the unknowns are ordered. By default large meshes get nested dissection, and other matrices minimum degree
    /// unless that proves worse. The two COLAMD values mean COLAMD for LU, and minimum degree for symmetric factors.
    /// </summary>
    public CuDssReorderingAlg Reordering { get; set; }

    /// <summary>
    /// An order of elimination to use in place of <see cref="Reordering"/>. Element i is the unknown that comes i-th.
    /// Pivoting may still depart from it.
    /// </summary>
    public int[]? Permutation { get; set; }

    /// <summary>
    /// A solve refines its result until the residual is at the level of rounding. If this is not 0, it goes on for up
    /// to so many steps and two more, while they help.
    /// </summary>
    public int RefinementSteps { get; set; }

    internal unsafe AshlarDirectOptions ToNative() => new()
    {
        struct_size = (ulong)sizeof(AshlarDirectOptions),
        structure = (int)Structure,
        view = (int)View,
        reordering = Reordering switch
        {
            CuDssReorderingAlg.Default => ASHLAR_REORDERING_AUTO,
            CuDssReorderingAlg.Amd => ASHLAR_REORDERING_MINIMUM_DEGREE,
            CuDssReorderingAlg.NestedDissection => ASHLAR_REORDERING_NESTED_DISSECTION,
            CuDssReorderingAlg.Colamd or CuDssReorderingAlg.BtfColamd => ASHLAR_REORDERING_COLAMD,
            _ => (int)Reordering,
        },
        refinement_steps = RefinementSteps,
    };
}
