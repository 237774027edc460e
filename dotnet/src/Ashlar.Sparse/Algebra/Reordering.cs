namespace NVMathNet.Sparse;

/// <summary>
/// Orders and components of the graph of a square matrix. Vertices i and j are neighbours if either of the entries
/// (i, j) and (j, i) is stored.
/// </summary>
public static unsafe class Reordering
{
    /// <summary>
    /// An order that brings the entries near the diagonal. Element i is the row that goes to place i, so that
    /// <c>a.Submatrix(order, order)</c> is the reordered matrix.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A square matrix.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static int[] ReverseCuthillMcKee<T>(ISparseMatrix<T> a, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => ForEachRow(a, stream, ashlar_reverse_cuthill_mckee);

    /// <summary>
    /// An order that keeps a factorisation sparse, as the direct solver finds it. Element i is the row that goes to
    /// place i. It is found on the host's threads.
    /// </summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A square matrix.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static int[] NestedDissection<T>(ISparseMatrix<T> a, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => ForEachRow(a, stream, ashlar_nested_dissection);

    /// <summary>For each vertex, the lowest vertex of its connected component.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="a">A square matrix.</param>
    /// <param name="stream">The stream, or null for the default.</param>
    public static int[] ConnectedComponents<T>(ISparseMatrix<T> a, CudaStream? stream = null)
        where T : unmanaged, INumberBase<T> => ForEachRow(a, stream, ashlar_connected_components);

    private static int[] ForEachRow<T>(ISparseMatrix<T> a, CudaStream? stream, Func<nint, nint, nint, long, int> export)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(a);
        int[] found = new int[a.Rows];
        Errors.Run(() =>
        {
            using Lease matrix = MatrixCore<T>.Lease(a), queue = CudaStream.Lease(stream);
            fixed (int* result = found)
            {
                return export(matrix, queue, (nint)result, found.Length);
            }
        });
        return found;
    }
}
