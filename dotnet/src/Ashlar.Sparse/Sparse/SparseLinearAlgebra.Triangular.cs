namespace NVMathNet.Sparse;

public static partial class SparseLinearAlgebra
{
    /// <summary>Queues the solve of op(A) y = alpha x for y, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="x">The right-hand side.</param>
    /// <param name="y">The solution, apart from x and the matrix.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static void SpSV<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            Packed(x, matrix.Rows, 1, 1),
            Packed(y, matrix.Rows, 1, 1),
            isVector: true,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).Queue();

    /// <summary>Solves op(A) y = alpha x for y, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="x">The right-hand side.</param>
    /// <param name="y">The solution, apart from x and the matrix.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static Task SpSVAsync<T>(
        ISparseMatrix<T> matrix, DeviceBuffer<T> x, DeviceBuffer<T> y, SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            Packed(x, matrix.Rows, 1, 1),
            Packed(y, matrix.Rows, 1, 1),
            isVector: true,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).RunAsync(ct);

    /// <summary>Queues the solve of op(A) C = alpha B for C, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="b">The right-hand sides, column-major with nothing between the columns.</param>
    /// <param name="c">The solutions, laid out in the same way, apart from b and the matrix.</param>
    /// <param name="n">The number of columns.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static void SpSM<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> c,
        long n,
        SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            Packed(b, matrix.Rows, n, n),
            Packed(c, matrix.Rows, n, n),
            isVector: false,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).Queue();

    /// <summary>Solves op(A) C = alpha B for C, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="b">The right-hand sides, column-major with nothing between the columns.</param>
    /// <param name="c">The solutions, laid out in the same way, apart from b and the matrix.</param>
    /// <param name="n">The number of columns.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static Task SpSMAsync<T>(
        ISparseMatrix<T> matrix,
        DeviceBuffer<T> b,
        DeviceBuffer<T> c,
        long n,
        SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            Packed(b, matrix.Rows, n, n),
            Packed(c, matrix.Rows, n, n),
            isVector: false,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).RunAsync(ct);

    /// <summary>Queues the solve of op(A) C = alpha B for C, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="b">The right-hand sides, in either layout.</param>
    /// <param name="c">The solutions, in either layout, apart from b and the matrix.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static void SpSM<T>(
        ISparseMatrix<T> matrix, DenseView<T> b, DenseView<T> c, SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            b,
            c,
            isVector: false,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).Queue();

    /// <summary>Solves op(A) C = alpha B for C, where A is a triangle of the matrix.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix in any format. The first call analyses it, and later ones reuse
    /// that.</param>
    /// <param name="b">The right-hand sides, in either layout.</param>
    /// <param name="c">The solutions, in either layout, apart from b and the matrix.</param>
    /// <param name="triangle">The part as it is stored. The other is ignored.</param>
    /// <param name="diagonal">Whether the stored diagonal is used, or ones.</param>
    /// <param name="alpha">The factor of the right-hand side; null for 1.</param>
    /// <param name="transpose">Whether to solve with the transpose of that part.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    /// <param name="ct">Abandons the wait, not the work. If it is already cancelled, nothing is queued.</param>
    /// <exception cref="ArgumentException">A diagonal entry that is needed is missing or zero. The message names its
    /// row.</exception>
    public static Task SpSMAsync<T>(
        ISparseMatrix<T> matrix, DenseView<T> b, DenseView<T> c, SparseTriangle triangle = SparseTriangle.Lower,
        SparseDiagonal diagonal = SparseDiagonal.NonUnit,
        T? alpha = null,
        bool transpose = false,
        CudaStream? stream = null,
        CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
        new TriangularSolve<T>(
            MatrixCore<T>.Of(matrix),
            b,
            c,
            isVector: false,
            triangle,
            diagonal,
            alpha,
            Operation(transpose),
            stream).RunAsync(ct);
}
