namespace NVMathNet.Sparse;

/// <summary>
/// Matrix Market files of every format, field and symmetry, gzipped or not. Reads go to the current device. A file that
/// is malformed or ambiguous, or has a value that the element type cannot hold, throws
/// <see cref="InvalidDataException"/> with its line. Written values read back exactly, whatever the culture, and a
/// failed write leaves an existing file as it was.
/// </summary>
public static unsafe class MatrixMarket
{
    /// <summary>
    /// Reads a sparse matrix. A stored triangle is mirrored, repeats are summed, and a pattern's entries are 1.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static CsrMatrix<T> Read<T>(string path, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
            new(new MatrixCore<T>(Load<T>(new Channel(path), options, ashlar_matrix_market_read, ct)));

    /// <summary>
    /// Reads a sparse matrix. A stored triangle is mirrored, repeats are summed, and a pattern's entries are 1.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static CsrMatrix<T> Read<T>(Stream stream, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
            new(new MatrixCore<T>(Load<T>(new Channel(stream), options, ashlar_matrix_market_read, ct)));

    /// <summary>Reads a dense, column-major matrix. The caller disposes its buffer.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static DenseView<T> ReadDense<T>(string path, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> => LoadDense<T>(new Channel(path), options, ct);

    /// <summary>Reads a dense, column-major matrix. The caller disposes its buffer.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static DenseView<T> ReadDense<T>(Stream stream, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> => LoadDense<T>(new Channel(stream), options, ct);

    /// <summary>Reads a matrix of one column or one row, such as a right-hand side.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static DeviceBuffer<T> ReadVector<T>(
        string path, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
            new(CudaDevice.GetCurrent(), Load<T>(new Channel(path), options, ashlar_matrix_market_read_vector, ct));

    /// <summary>Reads a matrix of one column or one row, such as a right-hand side.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static DeviceBuffer<T> ReadVector<T>(
        Stream stream, ReadOptions? options = null, CancellationToken ct = default)
        where T : unmanaged, INumberBase<T> =>
            new(CudaDevice.GetCurrent(), Load<T>(new Channel(stream), options, ashlar_matrix_market_read_vector, ct));

    /// <summary>Writes a coordinate file, with repeats summed and stored zeros kept.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="matrix">The matrix.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void Write<T>(string path, ISparseMatrix<T> matrix, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(path), matrix, options);

    /// <summary>Writes a coordinate file, with repeats summed and stored zeros kept.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is left open.</param>
    /// <param name="matrix">The matrix.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void Write<T>(Stream stream, ISparseMatrix<T> matrix, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(stream), matrix, options);

    /// <summary>Writes an array file.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="dense">The matrix.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void WriteDense<T>(string path, DenseView<T> dense, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(path), dense, options);

    /// <summary>Writes an array file.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is left open.</param>
    /// <param name="dense">The matrix.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void WriteDense<T>(Stream stream, DenseView<T> dense, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(stream), dense, options);

    /// <summary>Writes an array file of one column.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="path">The file.</param>
    /// <param name="vector">The values.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void WriteVector<T>(string path, DeviceBuffer<T> vector, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(path), Column(vector), options);

    /// <summary>Writes an array file of one column.</summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="stream">The stream, which is left open.</param>
    /// <param name="vector">The values.</param>
    /// <param name="options">The field, symmetry and compression; null for the defaults.</param>
    public static void WriteVector<T>(Stream stream, DeviceBuffer<T> vector, MatrixMarketOptions? options = null)
        where T : unmanaged, INumberBase<T> => Save(new Channel(stream), Column(vector), options);

    /// <summary>Gets the handle that an export makes from a device, an element type and a source.</summary>
    internal static nint Load<T>(
        Channel channel, ReadOptions? options, Func<int, int, nint, nint, int> export, CancellationToken ct)
        where T : unmanaged, INumberBase<T>
    {
        Element<T>.RequireScalar();
        int device = CudaDevice.GetCurrent().Code;
        return channel.Read(options, (source, result) => export(device, Element<T>.Code, source, result), ct);
    }

    private static DenseView<T> LoadDense<T>(Channel channel, ReadOptions? options, CancellationToken ct)
        where T : unmanaged, INumberBase<T>
    {
        long* sizes = stackalloc long[2];
        nint buffer = Load<T>(
            channel,
            options,
            (device, type, source, result) =>
                ashlar_matrix_market_read_dense(device, type, source, (nint)sizes, (nint)(sizes + 1), result),
            ct);
        return new(new DeviceBuffer<T>(CudaDevice.GetCurrent(), buffer), sizes[0], sizes[1], DenseLayout.ColumnMajor);
    }

    private static DenseView<T> Column<T>(DeviceBuffer<T> vector)
        where T : unmanaged, INumberBase<T>
    {
        ArgumentNullException.ThrowIfNull(vector);
        return new(vector, vector.Length, 1, DenseLayout.ColumnMajor);
    }

    private static void Save<T>(Channel channel, ISparseMatrix<T> matrix, MatrixMarketOptions? options)
        where T : unmanaged, INumberBase<T> => channel.Write(target =>
        {
            using Lease self = MatrixCore<T>.Lease(matrix);
            AshlarMatrixMarketOptions native = (options ?? new()).Native;
            return ashlar_matrix_market_write(self, target, (nint)(&native));
        });

    private static void Save<T>(Channel channel, DenseView<T> dense, MatrixMarketOptions? options)
        where T : unmanaged, INumberBase<T> => channel.Write(target =>
        {
            Element<T>.RequireScalar();
            using Lease values = DenseView<T>.Lease(dense, out AshlarDenseView view);
            AshlarMatrixMarketOptions native = (options ?? new()).Native;
            return ashlar_matrix_market_write_dense(view, target, (nint)(&native));
        });
}
