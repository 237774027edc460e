namespace NVMathNet.Sparse;

/// <summary>Eigenpairs. If they have not converged, they are the best that were found.</summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed class EigenResult<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly Spectrum<T> _found;

    internal EigenResult(Spectrum<T> found) => _found = found;

    /// <summary>The eigenvalues, rising.</summary>
    public double[] Values => _found.Values;

    /// <summary>
    /// The true |K x - l M x| / |l M x| of each pair. For a value that is zero but for rounding, the largest takes the
    /// place of l, or if all are zero in double precision the size of the matrix's rows does.
    /// </summary>
    public double[] Residuals => _found.Residuals;

    /// <summary>A column for each value, on the matrix's device. They are orthonormal under the mass.</summary>
    public DenseView<T> Vectors => _found.Vectors[0];

    /// <summary>Why the work stopped.</summary>
    public SolveStatus Status => _found.Result.Status;

    /// <summary>Whether every residual meets the tolerance.</summary>
    public bool Converged => _found.Result.Converged;

    /// <summary>The iterations of all methods that ran.</summary>
    public int Iterations => _found.Result.Iterations;

    /// <summary>The methods that ran and how they ended, for people to read.</summary>
    public string Description => _found.Description;

    /// <summary>Releases the vectors.</summary>
    public void Dispose() => _found.Dispose();
}

/// <summary>Singular triplets, with A V = U S. If they have not converged, they are the best that were found.</summary>
/// <typeparam name="T">Float, double or Complex.</typeparam>
public sealed class SvdResult<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly Spectrum<T> _found;

    internal SvdResult(Spectrum<T> found) => _found = found;

    /// <summary>The singular values, falling.</summary>
    public double[] Values => _found.Values;

    /// <summary>The larger of the true |A v - s u| and |A* u - s v|, over s, or for a zero over the largest.</summary>
    public double[] Residuals => _found.Residuals;

    /// <summary>The left vectors, as orthonormal columns on the matrix's device.</summary>
    public DenseView<T> U => _found.Vectors[0];

    /// <summary>The right vectors, in the same way.</summary>
    public DenseView<T> V => _found.Vectors[1];

    /// <summary>Why the work stopped.</summary>
    public SolveStatus Status => _found.Result.Status;

    /// <summary>Whether every residual meets the tolerance.</summary>
    public bool Converged => _found.Result.Converged;

    /// <summary>The products of the matrix and its adjoint with a block of vectors.</summary>
    public int Iterations => _found.Result.Iterations;

    /// <summary>How the work ended, for people to read.</summary>
    public string Description => _found.Description;

    /// <summary>Releases the vectors.</summary>
    public void Dispose() => _found.Dispose();
}
