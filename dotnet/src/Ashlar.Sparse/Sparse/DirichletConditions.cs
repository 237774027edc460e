namespace NVMathNet.Sparse;

/// <summary>
/// Fixes unknowns of A x = b, at values that may change from one solve to the next. Their rows and columns of the
/// matrix become zero. The diagonal stays, so the matrix keeps its scale, its pattern and any symmetry. Every call
/// waits for the device.
/// </summary>
/// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
public sealed unsafe class DirichletConditions<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Changes a matrix, whose memory it keeps alive.</summary>
    /// <param name="matrix">A square matrix that stores the diagonal of each fixed unknown. A zero there is replaced by
    /// the median of the others.</param>
    /// <param name="unknowns">The rows to fix.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">An unknown is out of range or has no stored diagonal. Nothing was
    /// changed.</exception>
    /// <exception cref="InvalidOperationException">The matrix has not been assembled since unknowns were last fixed in
    /// it. List them all in one set of conditions.</exception>
    public DirichletConditions(ISparseMatrix<T> matrix, ReadOnlySpan<int> unknowns, CudaStream? stream = null)
    {
        fixed (int* pinned = unknowns)
        {
            nint listed = (nint)pinned;
            int count = unknowns.Length;
            nint conditions = Errors.Create(result =>
            {
                using Lease source = MatrixCore<T>.Lease(matrix), queue = CudaStream.Lease(stream);
                return ashlar_dirichlet_conditions_create(source, listed, count, queue, result);
            });
            _native = new NativeHandle(conditions, ashlar_dirichlet_conditions_destroy);
        }
    }

    /// <summary>Changes a fresh load, so that the solution has the given values.</summary>
    /// <param name="values">One for each listed unknown. If an unknown is listed twice, its last value holds.</param>
    /// <param name="rhs">The load, with an element for each row.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="InvalidOperationException">The matrix has been written since the last
    /// <see cref="Refresh"/>.</exception>
    public void Apply(ReadOnlySpan<T> values, DeviceBuffer<T> rhs, CudaStream? stream = null)
    {
        fixed (T* pinned = values)
        {
            nint given = (nint)pinned;
            int count = values.Length;
            Run(stream, (self, queue) =>
            {
                using Lease load = DeviceBuffer<T>.Lease(rhs);
                return ashlar_dirichlet_conditions_apply(self, given, count, load, queue);
            });
        }
    }

    /// <summary>Zeroes the same rows and columns of another matrix, and sets their diagonal.</summary>
    /// <param name="other">A matrix of the same size, such as a mass matrix.</param>
    /// <param name="diagonal">Its value for each fixed unknown.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public void Eliminate(ISparseMatrix<T> other, T diagonal, CudaStream? stream = null) => Run(stream, (self, queue) =>
    {
        using Lease target = MatrixCore<T>.Lease(other);
        return ashlar_dirichlet_conditions_eliminate(self, target, Element<T>.Scalar(diagonal), queue);
    });

    /// <summary>Changes the matrix again, after it has been assembled again.</summary>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="InvalidOperationException">It has not been, so the columns would be lost.</exception>
    public void Refresh(CudaStream? stream = null) => Run(stream, ashlar_dirichlet_conditions_refresh);

    /// <summary>Releases the conditions. The matrix stays as it is.</summary>
    public void Dispose() => _native.Dispose();

    private void Run(CudaStream? stream, Func<nint, nint, int> export) => Errors.Run(() =>
    {
        using Lease self = _native.Lease(nameof(DirichletConditions<T>)), queue = CudaStream.Lease(stream);
        return export(self, queue);
    });
}
