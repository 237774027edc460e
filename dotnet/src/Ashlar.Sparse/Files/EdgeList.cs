using System.Diagnostics.CodeAnalysis;

namespace NVMathNet.Sparse;

/// <summary>How a file lists edges. Any of them may be gzipped.</summary>
public enum EdgeListFormat
{
    /// <summary>
    /// <see cref="Bel"/> if the path ends in .bel; <see cref="MatrixMarket"/> if there is a banner;
    /// <see cref="GraphChallenge"/> if the path ends in .tsv and the lines have three fields and no header; otherwise
    /// <see cref="Text"/>.
    /// </summary>
    Auto = ASHLAR_EDGES_AUTO,

    /// <summary>
    /// SNAP text or CSV: the source, the target and any other fields, unless a header names them otherwise.
    /// </summary>
    Text = ASHLAR_EDGES_TEXT,

    /// <summary>Text with the target first and the source second.</summary>
    GraphChallenge = ASHLAR_EDGES_GRAPH_CHALLENGE,

    /// <summary>Records of three little-endian 64-bit integers: the target, the source and a weight.</summary>
    Bel = ASHLAR_EDGES_BEL,

    /// <summary>
    /// A square matrix, whose vertices count from 1 and all exist. A symmetric file has each edge in both directions.
    /// </summary>
    MatrixMarket = ASHLAR_EDGES_MATRIX_MARKET,
}

/// <summary>The directed edges of a graph, on the host. Ids are any 64-bit integers, and weights are ignored.</summary>
[SuppressMessage("Design", "CA1001", Justification = "It holds only host memory, which the collector is told of.")]
public sealed unsafe class EdgeList
{
    private readonly NativeHandle _native;

    private EdgeList(Channel channel, EdgeListFormat format, ReadOptions? options, CancellationToken ct)
    {
        nint list = channel.Read(options, (source, result) => ashlar_edge_list_read(source, (int)format, result), ct);
        long edges, vertices;
        long* ids;
        Errors.Check(ashlar_edge_list_describe(list, (nint)(&edges), (nint)(&vertices), (nint)(&ids)));
        _native = new NativeHandle(list, ashlar_edge_list_destroy, (edges + vertices) * sizeof(long));
        using Lease self = Self();
        Count = edges;
        VertexIds = new ReadOnlySpan<long>(ids, (int)vertices).ToArray();
    }

    /// <summary>The number of edges as listed, loops and repeats too.</summary>
    public long Count { get; }

    /// <summary>The ids of the vertices, sorted. Row and column i of the matrix stand for the i-th.</summary>
    public ReadOnlyMemory<long> VertexIds { get; }

    /// <summary>
    /// Reads a list. One that is malformed or ambiguous throws <see cref="InvalidDataException"/> with its line.
    /// </summary>
    /// <param name="path">The file.</param>
    /// <param name="format">How edges are listed.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static EdgeList Read(
        string path,
        EdgeListFormat format = EdgeListFormat.Auto,
        ReadOptions? options = null,
        CancellationToken ct = default) =>
        new(new Channel(path), format, options, ct);

    /// <summary>
    /// Reads a list. One that is malformed or ambiguous throws <see cref="InvalidDataException"/> with its line.
    /// </summary>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="format">How edges are listed.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static EdgeList Read(
        Stream stream,
        EdgeListFormat format = EdgeListFormat.Auto,
        ReadOptions? options = null,
        CancellationToken ct = default) =>
        new(new Channel(stream), format, options, ct);

    /// <summary>
    /// A new adjacency matrix on the current device, with a 1 at (source, target) for each distinct edge.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="symmetric">Whether each edge also gives a 1 at (target, source).</param>
    public CsrMatrix<T> ToCsr<T>(bool symmetric = false)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(matrix =>
        {
            using Lease self = Self();
            return ashlar_edge_list_to_csr(
                self, CudaDevice.GetCurrent().Code, Element<T>.Code, symmetric ? 1 : 0, matrix);
        }));

    internal Lease Self() => _native.Lease("EdgeList");
}
