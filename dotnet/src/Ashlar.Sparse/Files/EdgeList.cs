using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using System.Text;

namespace NVMathNet.Sparse;

/// <summary>
/// The directed edges of a graph, on the host. Vertices are numbered in the order of their ids, which are any 64-bit
/// integers, or of their names. A bipartite graph has its sources first, and then its targets.
/// </summary>
[SuppressMessage("Design", "CA1001", Justification = "It holds only host memory, which the collector is told of.")]
public sealed unsafe class EdgeList
{
    private readonly NativeHandle _native;
    private readonly Lazy<(int[] Sources, int[] Targets)> _ends;
    private readonly Lazy<string[]?> _names;

    private EdgeList(nint list)
    {
        long edges, vertices;
        long* ids;
        Errors.Check(ashlar_edge_list_describe(list, (nint)(&edges), (nint)(&vertices), (nint)(&ids)));
        _native = new NativeHandle(list, ashlar_edge_list_destroy, (edges + vertices) * sizeof(long));
        using Lease self = Self();
        Count = edges;
        VertexIds = new ReadOnlySpan<long>(ids, (int)vertices).ToArray();
        _ends = new(CopyEnds);
        _names = new(CopyNames);

        nint sources, targets;
        long sourceVertices;
        Errors.Check(ashlar_edge_list_ends(self, (nint)(&sources), (nint)(&targets), (nint)(&sourceVertices)));
        SourceVertexCount = sourceVertices < 0 ? null : (int)sourceVertices;

        nint warning;
        long length;
        Errors.Check(ashlar_edge_list_warning(self, (nint)(&warning), (nint)(&length)));
        if (warning != 0)
        {
            NVMathLog.Write(NVMathLogLevel.Warning, nameof(EdgeList), Marshal.PtrToStringUTF8(warning, (int)length));
        }
    }

    /// <summary>The number of edges as listed, loops and repeats too.</summary>
    public long Count { get; }

    /// <summary>
    /// The id of each vertex. Row and column i of the matrix stand for the i-th. A vertex with a name has its number as
    /// its id.
    /// </summary>
    public ReadOnlyMemory<long> VertexIds { get; }

    /// <summary>The name of each vertex, or null if all have integers as ids.</summary>
    public IReadOnlyList<string>? VertexNames => _names.Value;

    /// <summary>The number of the vertex that each edge leaves, in the order of the file.</summary>
    public ReadOnlyMemory<int> Sources => _ends.Value.Sources;

    /// <summary>The number of the vertex that each edge reaches.</summary>
    public ReadOnlyMemory<int> Targets => _ends.Value.Targets;

    /// <summary>How many of the vertices are sources, or null unless the graph is bipartite.</summary>
    public int? SourceVertexCount { get; }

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
        Read(new Channel(path), format, options, ct);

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
        Read(new Channel(stream), format, options, ct);

    /// <summary>
    /// Reads a delimited table, such as CSV. One that is malformed or ambiguous throws
    /// <see cref="InvalidDataException"/> with its line.
    /// </summary>
    /// <param name="path">The file.</param>
    /// <param name="table">Where the table has its edges.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static EdgeList ReadTable(
        string path, EdgeTableOptions table, ReadOptions? options = null, CancellationToken ct = default) =>
        ReadTable(new Channel(path), table, options, ct);

    /// <summary>
    /// Reads a delimited table, such as CSV. One that is malformed or ambiguous throws
    /// <see cref="InvalidDataException"/> with its line.
    /// </summary>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="table">Where the table has its edges.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public static EdgeList ReadTable(
        Stream stream, EdgeTableOptions table, ReadOptions? options = null, CancellationToken ct = default) =>
        ReadTable(new Channel(stream), table, options, ct);

    /// <summary>
    /// A new adjacency matrix on the current device, with a 1 at (source, target) for each distinct edge. A bipartite
    /// graph's has its sources as rows and its targets as columns, unless it is symmetric.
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

    /// <summary>
    /// The same with the sum of the edges' weights in place of each 1. In a file of ends alone, each edge weighs 1.
    /// </summary>
    /// <typeparam name="T">float, double, <see cref="Half"/> or <see cref="Complex"/>.</typeparam>
    /// <param name="symmetric">Whether each edge but a loop also counts at (target, source).</param>
    /// <exception cref="InvalidOperationException">The file has more fields, and none was read as the
    /// weight.</exception>
    public CsrMatrix<T> ToWeightedCsr<T>(bool symmetric = false)
        where T : unmanaged, INumberBase<T> => new(new MatrixCore<T>(matrix =>
        {
            using Lease self = Self();
            return ashlar_edge_list_to_weighted_csr(
                self, CudaDevice.GetCurrent().Code, Element<T>.Code, symmetric ? 1 : 0, matrix);
        }));

    internal Lease Self() => _native.Lease("EdgeList");

    private static EdgeList Read(Channel channel, EdgeListFormat format, ReadOptions? options, CancellationToken ct) =>
        new(channel.Read(options, (source, list) => ashlar_edge_list_read(source, (int)format, list), ct));

    private static EdgeList ReadTable(
        Channel channel, EdgeTableOptions table, ReadOptions? options, CancellationToken ct)
    {
        ArgumentNullException.ThrowIfNull(table);
        fixed (byte* source = Utf8(table.Source), target = Utf8(table.Target), weight = Utf8(table.Weight))
        {
            var native = new AshlarEdgeTable
            {
                struct_size = (ulong)sizeof(AshlarEdgeTable),
                source = (nint)source,
                target = (nint)target,
                weight = (nint)weight,
                header = table.HasHeader switch
                {
                    null => ASHLAR_HEADER_UNSET,
                    true => ASHLAR_HEADER_PRESENT,
                    false => ASHLAR_HEADER_ABSENT,
                },
                delimiter = table.Delimiter ?? 0,
                flags = (table.Bipartite ? ASHLAR_TABLE_BIPARTITE : 0)
                    | (table.NamedVertices ? ASHLAR_TABLE_NAMED_VERTICES : 0)
                    | (table.DecimalComma ? ASHLAR_TABLE_DECIMAL_COMMA : 0),
            };
            nint address = (nint)(&native);
            return new(channel.Read(options, (file, list) => ashlar_edge_list_read_table(file, address, list), ct));
        }

        static byte[]? Utf8(string? column) => column is null ? null : Encoding.UTF8.GetBytes(column + '\0');
    }

    private (int[] Sources, int[] Targets) CopyEnds()
    {
        using Lease self = Self();
        int* sources, targets;
        long sourceVertices;
        Errors.Check(ashlar_edge_list_ends(self, (nint)(&sources), (nint)(&targets), (nint)(&sourceVertices)));
        int count = checked((int)Count);
        return (new ReadOnlySpan<int>(sources, count).ToArray(), new ReadOnlySpan<int>(targets, count).ToArray());
    }

    private string[]? CopyNames() => VertexIds.IsEmpty || Name(0) is null
        ? null
        : [.. Enumerable.Range(0, VertexIds.Length).Select(vertex => Name(vertex)!)];

    private string? Name(int vertex)
    {
        using Lease self = Self();
        nint name;
        long length;
        Errors.Check(ashlar_edge_list_vertex_name(self, vertex, (nint)(&name), (nint)(&length)));
        return name == 0 ? null : Marshal.PtrToStringUTF8(name, (int)length);
    }
}
