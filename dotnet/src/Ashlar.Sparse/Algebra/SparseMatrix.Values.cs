namespace NVMathNet.Sparse;

/// <summary>A measure of the size of a matrix.</summary>
public enum MatrixNorm
{
    /// <summary>The root of the sum of the squared moduli.</summary>
    Frobenius = ASHLAR_NORM_FROBENIUS,

    /// <summary>The largest sum of the moduli in a column.</summary>
    One = ASHLAR_NORM_ONE,

    /// <summary>The largest sum of the moduli in a row.</summary>
    Infinity = ASHLAR_NORM_INFINITY,

    /// <summary>The largest modulus.</summary>
    Max = ASHLAR_NORM_MAX,
}

public static partial class SparseMatrix
{
    /// <summary>Queues the multiplication of entry (i, j) by rows[i] cols[j], in place.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">The matrix, which keeps its format and its pattern.</param>
    /// <param name="rows">A factor for each row; null for ones.</param>
    /// <param name="cols">A factor for each column; null for ones.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static void Scale<T>(
        this ISparseMatrix<T> a, DeviceBuffer<T>? rows, DeviceBuffer<T>? cols, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Run(() =>
        {
            using Lease matrix = MatrixCore<T>.Lease(a), queue = CudaStream.Lease(stream);
            using Lease left = rows is null ? default : DeviceBuffer<T>.Lease(rows);
            using Lease right = cols is null ? default : DeviceBuffer<T>.Lease(cols);
            return ashlar_matrix_scale(matrix, left, right, queue);
        });

    /// <summary>A norm, after repeats are summed. It is NaN if an entry is.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">The matrix.</param>
    /// <param name="norm">Which norm.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static double Norm<T>(this ISparseMatrix<T> a, MatrixNorm norm, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Get<double>(result =>
        {
            using Lease matrix = MatrixCore<T>.Lease(a), queue = CudaStream.Lease(stream);
            return ashlar_matrix_norm(matrix, (int)norm, queue, result);
        });

    /// <summary>Whether the matrix equals its conjugate transpose. For a real one, whether it is symmetric.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">The matrix. What is not stored counts as zero.</param>
    /// <param name="tolerance">How large an entry of A - A* may be, as a fraction of the largest of A.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static bool IsHermitian<T>(this ISparseMatrix<T> a, double tolerance = 0, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => Errors.Get<int>(result =>
        {
            using Lease matrix = MatrixCore<T>.Lease(a), queue = CudaStream.Lease(stream);
            return ashlar_matrix_is_hermitian(matrix, tolerance, queue, result);
        }) != 0;
}
