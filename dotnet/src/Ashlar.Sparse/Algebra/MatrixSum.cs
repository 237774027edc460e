namespace NVMathNet.Sparse;

/// <summary>
/// The pattern of alpha A + beta B, for terms whose values and factors change and whose patterns do not.
/// </summary>
/// <typeparam name="T">The element type.</typeparam>
public sealed class MatrixSum<T> : IDisposable
    where T : unmanaged, INumberBase<T>
{
    private readonly NativeHandle _native;

    /// <summary>Finds the pattern, and keeps the terms' memory alive.</summary>
    /// <param name="a">A, in any format.</param>
    /// <param name="b">B, in any format, with the sizes of A.</param>
    /// <exception cref="ArgumentException">
    /// A term does not fit or is malformed, or the result would have more than 2^31 - 1 entries.
    /// </exception>
    public MatrixSum(ISparseMatrix<T> a, ISparseMatrix<T> b)
    {
        nint plan = Errors.Create(result =>
        {
            using Lease first = MatrixCore<T>.Lease(a), second = MatrixCore<T>.Lease(b);
            return ashlar_matrix_sum_create(first, second, result);
        });
        _native = new NativeHandle(plan, ashlar_matrix_sum_destroy);
        var sum = new MatrixCore<T>(matrix => ashlar_matrix_sum_matrix(plan, matrix));
        Matrix = sum.Get(ASHLAR_MATRIX_FORMAT) == ASHLAR_FORMAT_BSR ? new BsrMatrix<T>(sum) : new CsrMatrix<T>(sum);
    }

    /// <summary>
    /// The matrix that the plan writes, and owns. It starts as A + B. It is a <see cref="BsrMatrix{T}"/> if both terms
    /// are, with blocks of one shape, and otherwise a <see cref="CsrMatrix{T}"/>.
    /// </summary>
    public ISparseMatrix<T> Matrix { get; }

    /// <summary>
    /// Queues the replacing of the matrix's values with those of alpha A + beta B, from the terms' values as they are
    /// now.
    /// </summary>
    /// <param name="alpha">The factor of A.</param>
    /// <param name="beta">The factor of B.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="InvalidOperationException">The offsets or columns of one of the three have been written since
    /// the plan was made.</exception>
    public void Execute(T alpha, T beta, CudaStream? stream = null)
    {
        using Lease self = _native.Lease(nameof(MatrixSum<T>)), queue = CudaStream.Lease(stream);
        AshlarScalar first = Element<T>.Scalar(alpha), second = Element<T>.Scalar(beta);
        int status = ashlar_matrix_sum_execute(self, first, second, queue);
        Errors.Check(Errors.ShouldRetry(status) ? ashlar_matrix_sum_execute(self, first, second, queue) : status);
    }

    /// <summary>Disposes the plan and its matrix, but not the terms.</summary>
    public void Dispose()
    {
        _native.Dispose();
        Matrix.Dispose();
    }
}
