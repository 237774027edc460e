namespace NVMathNet.Sparse;

/// <summary>How far an eigensolver goes, and what may help it.</summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed record EigenOptions<T>
    where T : unmanaged, INumberBase<T>
{
    /// <summary>
    /// The largest relative residual that counts as converged. Until it is set it reads 0, and is 1e-6, or 1e-3 for
    /// float.
    /// </summary>
    public double Tolerance
    {
        get => GivenTolerance ?? 0;
        init => GivenTolerance = value;
    }

    /// <summary>The most iterations over all methods. Each applies an operator to a block of vectors.</summary>
    public int MaxIterations { get; init; } = 10000;

    /// <summary>
    /// A definite operator for LOBPCG, which is then the only method. For the lowest values it approximates the inverse
    /// of the matrix.
    /// </summary>
    public LinearOperator<T>? Preconditioner { get; init; }

    /// <summary>Columns near the wanted eigenvectors, or the right singular vectors.</summary>
    public DenseView<T>? Guess { get; init; }

    /// <summary>
    /// For the lowest values, if multigrid is chosen: the <see cref="Multigrid.RigidBodyModes"/> of elasticity.
    /// </summary>
    public DenseView<T>? NearNullSpace { get; init; }

    private double? GivenTolerance { get; init; }

    /// <summary>Gives the native options to an export, and keeps what they name alive meanwhile.</summary>
    internal unsafe int Lend(Func<nint, int> export)
    {
        // The native struct gives 0 and -1 meanings of their own.
        ArgumentOutOfRangeException.ThrowIfLessThan(Tolerance, 0);
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(MaxIterations);
        using Lease preconditioner =
            Preconditioner is null ? default : LinearOperator<T>.Lease(Preconditioner, nameof(Preconditioner));
        using Lease guess = DenseView<T>.LeaseIfAny(Guess, out AshlarDenseView nativeGuess);
        using Lease modes = DenseView<T>.LeaseIfAny(NearNullSpace, out AshlarDenseView nativeModes);
        var native = new AshlarEigenOptions
        {
            struct_size = (ulong)sizeof(AshlarEigenOptions),
            tolerance = GivenTolerance == 0 ? -1 : Tolerance,
            max_iterations = MaxIterations,
            preconditioner = preconditioner,
            guess = nativeGuess,
            near_null_space = nativeModes,
        };
        return export((nint)(&native));
    }
}
