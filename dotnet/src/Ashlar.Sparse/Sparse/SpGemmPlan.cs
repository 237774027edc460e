namespace NVMathNet.Sparse;

/// <summary>The pattern of A B, for factors whose values change and whose patterns do not.</summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed class SpGemmPlan<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly SpGemmPlanCore<T> _core;

    /// <summary>Finds the pattern, and keeps the factors' memory alive.</summary>
    /// <param name="a">A.</param>
    /// <param name="b">B, with as many rows as A has columns.</param>
    /// <exception cref="ArgumentException">
    /// A factor does not fit or is malformed, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public SpGemmPlan(CsrMatrix<T> a, CsrMatrix<T> b)
    {
        _core = new(a, b);
        Matrix = new(_core.Product);
    }

    /// <summary>The matrix that the plan writes, and owns. Its values are zero until the first run.</summary>
    public CsrMatrix<T> Matrix { get; }

    /// <summary>
    /// Queues the replacing of the matrix's values with those of alpha A B, from the factors' values as they are now.
    /// If a factor's columns are unsorted or repeat, it sorts a copy each time and waits.
    /// </summary>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="InvalidOperationException">The offsets or columns of one of the three have been written since
    /// the plan was made.</exception>
    public void Execute(T? alpha = null, CudaStream? stream = null) => _core.Execute(alpha, stream);

    /// <summary>Disposes the plan and its matrix, but not the factors.</summary>
    public void Dispose()
    {
        _core.Dispose();
        Matrix.Dispose();
    }
}
