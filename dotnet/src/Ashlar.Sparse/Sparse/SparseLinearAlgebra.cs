namespace NVMathNet.Sparse;

/// <summary>
/// Operations on sparse matrices. The same input gives the same bits on every run on one device. Calls take
/// effect in the order they were made, awaited or not, and operands may be disposed as soon as a call returns.
/// </summary>
public static partial class SparseLinearAlgebra
{
    /// <summary>Queues y = alpha A x + beta y.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A. Its first use checks its offsets and columns, and waits for that.</param>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A. It is not read when beta is
    /// 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old y.</param>
    /// <param name="transpose">Whether A is the transpose of the matrix, not conjugated. Except for CSC, the matrix
    /// then keeps a sorted copy.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">An operand does not fit, or the matrix is malformed.</exception>
    public static void SpMV<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, double alpha = 1, double beta = 0,
        bool transpose = false, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        new Product<T>(
            MatrixCore<T>.Of(matrix),
            Operation(transpose),
            x,
            y,
            Element<T>.Real(alpha),
            Element<T>.Real(beta),
            stream).Queue();

    /// <inheritdoc cref="SpMV{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T},
    ///     double, double, bool, CudaStream?)"/>
    public static void SpMV<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, T alpha, T beta,
        bool transpose = false, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        new Product<T>(
            MatrixCore<T>.Of(matrix),
            Operation(transpose),
            x,
            y,
            Element<T>.Scalar(alpha),
            Element<T>.Scalar(beta),
            stream).Queue();

    /// <summary>Computes y = alpha A x + beta y.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A. Its first use checks its offsets and columns, and waits for that.</param>
    /// <param name="x">At least as many elements as A has columns.</param>
    /// <param name="y">At least as many elements as A has rows, apart from x and A. It is not read when beta is
    /// 0.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old y.</param>
    /// <param name="transpose">Whether A is the transpose of the matrix, not conjugated. Except for CSC, the matrix
    /// then keeps a sorted copy.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    /// <exception cref="ArgumentException">An operand does not fit, or the matrix is malformed.</exception>
    public static Task SpMVAsync<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, double alpha = 1, double beta = 0,
        bool transpose = false, CudaStream? stream = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        new Product<T>(
            MatrixCore<T>.Of(matrix),
            Operation(transpose),
            x,
            y,
            Element<T>.Real(alpha),
            Element<T>.Real(beta),
            stream).RunAsync(ct);

    /// <inheritdoc cref="SpMVAsync{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T},
    ///     double, double, bool, CudaStream?, CancellationToken)"/>
    public static Task SpMVAsync<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, T alpha, T beta,
        bool transpose = false, CudaStream? stream = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        new Product<T>(
            MatrixCore<T>.Of(matrix),
            Operation(transpose),
            x,
            y,
            Element<T>.Scalar(alpha),
            Element<T>.Scalar(beta),
            stream).RunAsync(ct);

    private static int Operation(bool transpose) => transpose ? ASHLAR_OPERATION_TRANSPOSE : ASHLAR_OPERATION_NONE;
}
