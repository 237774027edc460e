namespace NVMathNet.Sparse;

/// <summary>
/// The files of scipy.sparse.save_npz and load_npz, in CSR, CSC, COO and BSR. A malformed file, or one with a value
/// that the element type cannot hold, throws <see cref="InvalidDataException"/>. A failed write leaves an existing file
/// as it was.
/// </summary>
public static class Npz
{
    /// <summary>
    /// Reads a matrix to the current device, in the format that the file has, with sorted indices and repeats summed.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static ISparseMatrix<T> Read<T>(string path, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> => Load<T>(new Channel(path), options, ct);

    /// <summary>
    /// Reads a matrix to the current device, in the format that the file has, with sorted indices and repeats summed.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is read into memory from its position on, and left open.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static ISparseMatrix<T> Read<T>(Stream stream, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> => Load<T>(new Channel(stream), options, ct);

    /// <summary>
    /// Writes a matrix in its own format. SciPy has no sparse <see cref="Half"/>, so that is written as float.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="matrix">The matrix.</param>
    /// <param name="compressed">Whether to deflate the arrays.</param>
    public static void Write<T>(string path, ISparseMatrix<T> matrix, bool compressed = true)
        where T : unmanaged, INumberBase<T> => Save(new Channel(path), matrix, compressed);

    /// <summary>
    /// Writes a matrix in its own format. SciPy has no sparse <see cref="Half"/>, so that is written as float.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is left open.</param>
    /// <param name="matrix">The matrix.</param>
    /// <param name="compressed">Whether to deflate the arrays.</param>
    public static void Write<T>(Stream stream, ISparseMatrix<T> matrix, bool compressed = true)
        where T : unmanaged, INumberBase<T> => Save(new Channel(stream), matrix, compressed);

    private static ISparseMatrix<T> Load<T>(Channel channel, ReadOptions? options, CancellationToken ct)
        where T : unmanaged, INumberBase<T>
    {
        var core = new MatrixCore<T>(MatrixMarket.Load<T>(channel, options, ashlar_npz_read, ct));
        return core.Get(ASHLAR_MATRIX_FORMAT) switch
        {
            ASHLAR_FORMAT_CSR => new CsrMatrix<T>(core),
            ASHLAR_FORMAT_CSC => new CscMatrix<T>(core),
            ASHLAR_FORMAT_COO => new CooMatrix<T>(core),
            _ => new BsrMatrix<T>(core),
        };
    }

    private static void Save<T>(Channel channel, ISparseMatrix<T> matrix, bool compressed)
        where T : unmanaged, INumberBase<T> => channel.Write(target =>
        {
            using Lease self = MatrixCore<T>.Lease(matrix);
            return ashlar_npz_write(self, target, compressed ? 1 : 0);
        });
}
