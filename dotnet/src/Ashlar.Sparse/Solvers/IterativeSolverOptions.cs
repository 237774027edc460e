namespace NVMathNet.Sparse;

/// <summary>
/// A way to iterate. The preconditioner acts from the right, so residuals are those of the system itself.
/// </summary>
public enum KrylovMethod
{
    /// <summary>Restarted GMRES, for any matrix.</summary>
    Gmres,

    /// <summary>Conjugate gradients, for a symmetric or Hermitian matrix that is definite.</summary>
    ConjugateGradient,

    /// <summary>BiCGStab, for any matrix, in less memory than GMRES. An iteration has two products.</summary>
    BiCgStab,

    /// <summary>
    /// MINRES, for a symmetric or Hermitian matrix that need not be definite. Its preconditioner must be.
    /// </summary>
    Minres,

    /// <summary>
    /// Restarted GMRES for a preconditioner that varies, such as an inner solver. It keeps twice the vectors.
    /// </summary>
    FlexibleGmres,
}

/// <summary>What an iterative solver applies to speed its convergence.</summary>
public enum Preconditioner
{
    /// <summary>Nothing.</summary>
    None,

    /// <summary>The inverse of the diagonal.</summary>
    Jacobi,

    /// <summary>The inverses of the diagonal blocks.</summary>
    BlockJacobi,

    /// <summary>
    /// LU factors on the matrix's own pattern, by blocks if it has square ones. Under conjugate gradients and MINRES
    /// they are shifted as those of <see cref="Ic0"/> are, where that is possible.
    /// </summary>
    Ilu0,

    /// <summary>
    /// Cholesky factors on the pattern of a definite matrix. Its diagonal is increased as far as they need to be
    /// definite too.
    /// </summary>
    Ic0,

    /// <summary>
    /// One cycle of algebraic multigrid, for a definite matrix or one of convection and diffusion. It makes GMRES
    /// flexible. Elasticity converges faster with a <see cref="Multigrid{T}"/> that has been given its rigid-body
    /// modes.
    /// </summary>
    Multigrid,
}

/// <summary>How to solve by iteration.</summary>
public sealed record IterativeSolverOptions
{
    /// <summary>The way to iterate.</summary>
    public KrylovMethod Method { get; init; }

    /// <summary>What speeds its convergence.</summary>
    public Preconditioner Preconditioner { get; init; }

    /// <summary>
    /// The largest |b - A x| / |b| that counts as solved. Until it is set it reads 0, and is 1e-8, or 1e-5 for float.
    /// </summary>
    public double Tolerance
    {
        get => GivenTolerance ?? 0;
        init => GivenTolerance = value;
    }

    /// <summary>The largest |b - A x| that counts as solved, whatever b is.</summary>
    public double AbsoluteTolerance { get; init; }

    /// <summary>The most iterations of one solve, over all restarts.</summary>
    public int MaxIterations { get; init; } = 10000;

    /// <summary>The iterations of GMRES between restarts, each of which keeps a vector.</summary>
    public int Restart { get; init; } = 30;

    /// <summary>Whether the preconditioner stays as it is when the matrix gets new values.</summary>
    public bool ReusePreconditioner { get; init; }

    /// <summary>
    /// The size of block Jacobi's blocks, or of multigrid's nodes; null for the height of the matrix's blocks, or of
    /// those that its entries form.
    /// </summary>
    public int? BlockSize { get; init; }

    /// <summary>
    /// For ILU(0) and IC(0): so many Jacobi sweeps stand in for each triangular solve. With null the solves are exact.
    /// </summary>
    public int? TriangularSweeps { get; init; }

    private double? GivenTolerance { get; init; }

    internal unsafe AshlarIterativeOptions ToNative(out AshlarPreconditionerOptions tuning)
    {
        // The native struct gives 0 and -1 meanings of their own.
        ArgumentOutOfRangeException.ThrowIfLessThan(Tolerance, 0);
        ArgumentOutOfRangeException.ThrowIfNegative(MaxIterations);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(Restart);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(BlockSize ?? 1, nameof(BlockSize));
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(TriangularSweeps ?? 1, nameof(TriangularSweeps));
        tuning = new()
        {
            struct_size = (ulong)sizeof(AshlarPreconditionerOptions),
            triangular_sweeps = TriangularSweeps ?? 0,
        };
        return new()
        {
            struct_size = (ulong)sizeof(AshlarIterativeOptions),
            method = (int)Method,
            preconditioner = (int)Preconditioner,
            tolerance = GivenTolerance == 0 ? -1 : Tolerance,
            absolute_tolerance = AbsoluteTolerance,
            max_iterations = MaxIterations == 0 ? -1 : MaxIterations,
            restart = Restart,
            block_size = BlockSize ?? 0,
            reuse_preconditioner = ReusePreconditioner ? 1 : 0,
        };
    }
}
