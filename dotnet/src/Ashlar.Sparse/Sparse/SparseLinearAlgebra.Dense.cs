using System.Runtime.CompilerServices;

namespace NVMathNet.Sparse;

public static partial class SparseLinearAlgebra
{
    /// <summary>Queues C = alpha A B + beta C.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A. Its first use checks its offsets and columns, and waits for that.</param>
    /// <param name="b">B, column-major with nothing between its columns.</param>
    /// <param name="c">C, laid out in the same way, apart from B and A. It is not read when beta is 0.</param>
    /// <param name="n">The columns of B and C.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old C.</param>
    /// <param name="transpose">Whether A is the transpose of the matrix, not conjugated.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void SpMM<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> b, DeviceBuffer<T> c, long n, double alpha = 1, double beta = 0,
        bool transpose = false, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Product(matrix, b, c, n, Element<T>.Real(alpha), Element<T>.Real(beta), transpose, stream).Queue();

    /// <inheritdoc cref="SpMM{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, long,
    ///     double, double, bool, CudaStream?)"/>
    public static void SpMM<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> b, DeviceBuffer<T> c, long n, T alpha, T beta,
        bool transpose = false, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Product(matrix, b, c, n, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), transpose, stream).Queue();

    /// <summary>Computes C = alpha A B + beta C.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A. Its first use checks its offsets and columns, and waits for that.</param>
    /// <param name="b">B, column-major with nothing between its columns.</param>
    /// <param name="c">C, laid out in the same way, apart from B and A. It is not read when beta is 0.</param>
    /// <param name="n">The columns of B and C.</param>
    /// <param name="alpha">The factor of the product.</param>
    /// <param name="beta">The factor of the old C.</param>
    /// <param name="transpose">Whether A is the transpose of the matrix, not conjugated.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    public static Task SpMMAsync<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> b, DeviceBuffer<T> c, long n, double alpha = 1, double beta = 0,
        bool transpose = false, CudaStream? stream = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        Product(matrix, b, c, n, Element<T>.Real(alpha), Element<T>.Real(beta), transpose, stream).RunAsync(ct);

    /// <inheritdoc cref="SpMMAsync{T}(ISparseMatrix{T}, DeviceBuffer{T}, DeviceBuffer{T}, long,
    ///     double, double, bool, CudaStream?, CancellationToken)"/>
    public static Task SpMMAsync<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> b, DeviceBuffer<T> c, long n, T alpha, T beta,
        bool transpose = false, CudaStream? stream = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        Product(matrix, b, c, n, Element<T>.Scalar(alpha), Element<T>.Scalar(beta), transpose, stream).RunAsync(ct);

    /// <summary>Queues the setting of each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j).</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A, column-major with nothing between its columns.</param>
    /// <param name="b">B, laid out in the same way.</param>
    /// <param name="c">A sparse matrix in any format. Its values are not read when beta is 0.</param>
    /// <param name="k">The columns of A and the rows of B.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="beta">The factor of the old values; null for 0.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Sddmm<T>(
        DeviceBuffer<T> a,
        DeviceBuffer<T> b,
        ISparseMatrix<T> c,
        long k,
        T? alpha = null,
        T? beta = null,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Sddmm(Packed(a, Required(c).Rows, k, k), Packed(b, k, c.Cols, k), c, alpha, beta, stream);

    /// <summary>Sets each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j).</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A, column-major with nothing between its columns.</param>
    /// <param name="b">B, laid out in the same way.</param>
    /// <param name="c">A sparse matrix in any format. Its values are not read when beta is 0.</param>
    /// <param name="k">The columns of A and the rows of B.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="beta">The factor of the old values; null for 0.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    public static Task SddmmAsync<T>(
        DeviceBuffer<T> a,
        DeviceBuffer<T> b,
        ISparseMatrix<T> c,
        long k,
        T? alpha = null,
        T? beta = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        SddmmAsync(Packed(a, Required(c).Rows, k, k), Packed(b, k, c.Cols, k), c, alpha, beta, stream, ct);

    /// <summary>Queues the setting of each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j).</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A, in either layout. Row-major saves a copy.</param>
    /// <param name="b">B, in either layout. Column-major saves a copy.</param>
    /// <param name="c">A sparse matrix in any format. Its values are not read when beta is 0.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="beta">The factor of the old values; null for 0.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Sddmm<T>(
        DenseView<T> a, DenseView<T> b, ISparseMatrix<T> c, T? alpha = null, T? beta = null, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        Samples(a, b, c, alpha, beta, stream).Queue();

    /// <summary>Sets each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j).</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A, in either layout. Row-major saves a copy.</param>
    /// <param name="b">B, in either layout. Column-major saves a copy.</param>
    /// <param name="c">A sparse matrix in any format. Its values are not read when beta is 0.</param>
    /// <param name="alpha">The factor of the product; null for 1.</param>
    /// <param name="beta">The factor of the old values; null for 0.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    public static Task SddmmAsync<T>(
        DenseView<T> a,
        DenseView<T> b,
        ISparseMatrix<T> c,
        T? alpha = null,
        T? beta = null,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        Samples(a, b, c, alpha, beta, stream).RunAsync(ct);

    private static DenseProduct<T> Product<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> c,
        long n,
        AshlarScalar alpha,
        AshlarScalar beta,
        bool transpose,
        CudaStream? stream)
        where T : unmanaged, INumberBase<T>
    {
        MatrixCore<T> core = MatrixCore<T>.Of(matrix);
        (long rows, long cols) = transpose ? (matrix.Cols, matrix.Rows) : (matrix.Rows, matrix.Cols);
        return new(core, Operation(transpose), Packed(b, cols, n, n), Packed(c, rows, n, n), alpha, beta, stream);
    }

    private static DenseProduct<T> Samples<T>(
        DenseView<T> a, DenseView<T> b, ISparseMatrix<T> c, T? alpha, T? beta, CudaStream? stream)
        where T : unmanaged, INumberBase<T> =>
        new(Required(c).Core, null, a, b, Element<T>.Scalar(alpha ?? T.One), Element<T>.Scalar(beta ?? T.Zero), stream);

    private static ISparseMatrix<T> Required<T>(ISparseMatrix<T> c)
        where T : unmanaged, INumberBase<T> => c ?? throw new ArgumentNullException(nameof(c));

    /// <summary>A column-major operand, one of whose sizes is the caller's <paramref name="count"/>.</summary>
    private static DenseView<T> Packed<T>(
        DeviceBuffer<T> buffer, long rows, long cols, long count,
        [CallerArgumentExpression(nameof(buffer))] string name = "",
        [CallerArgumentExpression(nameof(count))] string countName = "")
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(buffer, name);
        ArgumentOutOfRangeException.ThrowIfNegative(count, countName);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(count, int.MaxValue, countName);
        return (Int128)rows * cols > buffer.Length
            ? throw new ArgumentException(
                $"{name} has {buffer.Length} elements, but needs {(Int128)rows * cols}.", name)
            : new(buffer, rows, cols, DenseLayout.ColumnMajor);
    }
}
