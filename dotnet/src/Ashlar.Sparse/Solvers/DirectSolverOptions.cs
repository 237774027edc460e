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
    /// <summary>What is known of the matrix. Definite ones get Cholesky's factors, and the others LU's.</summary>
    public SparseMatrixStructure Structure { get; set; }

    /// <summary>The part that is read.</summary>
    public SparseMatrixView View { get; set; }

    /// <summary>
    /// How LU orders the columns. The two COLAMD values force that; the others let it choose between that and minimum
    /// degree.
    /// </summary>
    public CuDssReorderingAlg Reordering { get; set; }

    /// <summary>The steps of iterative refinement that a solve may take beyond the two that it always may.</summary>
    public int RefinementSteps { get; set; }

    internal unsafe AshlarDirectOptions ToNative() => new()
    {
        struct_size = (ulong)sizeof(AshlarDirectOptions),
        structure = (int)Structure,
        view = (int)View,
        reordering = Reordering switch
        {
            CuDssReorderingAlg.Default or CuDssReorderingAlg.Amd or CuDssReorderingAlg.NestedDissection =>
                ASHLAR_REORDERING_AUTO,
            CuDssReorderingAlg.Colamd or CuDssReorderingAlg.BtfColamd => ASHLAR_REORDERING_COLAMD,
            _ => (int)Reordering,
        },
        refinement_steps = RefinementSteps,
    };
}
