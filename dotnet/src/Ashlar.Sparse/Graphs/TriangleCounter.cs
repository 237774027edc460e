namespace NVMathNet.Sparse;

/// <summary>
/// How triangles are counted. L is the strict lower triangle of the adjacency matrix, with the vertices in the order of
/// falling degree.
/// </summary>
public enum TriangleAlgorithm
{
    /// <summary>The fastest, which is <see cref="Intersection"/>.</summary>
    Auto = ASHLAR_TRIANGLES_AUTO,

    /// <summary>Forms L L, in batches of rows of up to 384 MiB, and sums it at the positions of L.</summary>
    SpGemm = ASHLAR_TRIANGLES_SPGEMM,

    /// <summary>Forms L L only at the positions of L.</summary>
    MaskedSpGemm = ASHLAR_TRIANGLES_MASKED_SPGEMM,

    /// <summary>Intersects the rows of L, and forms no product.</summary>
    Intersection = ASHLAR_TRIANGLES_INTERSECTION,
}

/// <summary>
/// Counts the triangles of an undirected graph exactly. Edges may come in any order and direction; loops and repeats
/// are dropped. The counter takes a copy of them, and each new set replaces the last. Every query runs the set-up if
/// that is missing, and throws <see cref="InvalidOperationException"/> if there is no graph yet.
/// </summary>
public sealed unsafe class TriangleCounter : IDisposable
{
    private readonly NativeHandle _native;
    private long[]? _vertexIds;

    private TriangleCounter(nint counter) => _native = new NativeHandle(counter, ashlar_triangle_counter_destroy);

    /// <summary>The number of distinct edges that are no loops.</summary>
    public long NumEdges => Get(ASHLAR_COUNTER_EDGES);

    /// <summary>The ids of the vertices, sorted. The results for each vertex are in this order.</summary>
    public ReadOnlyMemory<long> VertexIds
    {
        get
        {
            using Lease self = Self();
            return _vertexIds ??= PerVertex<long>(ASHLAR_VERTEX_ID);
        }
    }

    /// <summary>Creates a counter on the current device, with no graph yet.</summary>
    /// <param name="algorithm">How to count.</param>
    public static TriangleCounter Create(TriangleAlgorithm algorithm = TriangleAlgorithm.Auto) =>
        new(
            Errors.Create(
                counter => ashlar_triangle_counter_create(CudaDevice.GetCurrent().Code, (int)algorithm, counter)));

    /// <summary>Takes the edges of a file, as <see cref="EdgeList"/> reads them.</summary>
    /// <param name="path">The file.</param>
    /// <param name="format">How edges are listed.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public void ReadData(
        string path,
        EdgeListFormat format = EdgeListFormat.Auto,
        ReadOptions? options = null,
        CancellationToken ct = default) =>
        Read(new Channel(path), format, options, ct);

    /// <summary>Takes the edges of a stream, as <see cref="EdgeList"/> reads them.</summary>
    /// <param name="stream">The stream, which is read from its position on and left open.</param>
    /// <param name="format">How edges are listed.</param>
    /// <param name="options">Progress and limits; null for the defaults.</param>
    /// <param name="ct">Stops the read.</param>
    public void ReadData(
        Stream stream,
        EdgeListFormat format = EdgeListFormat.Auto,
        ReadOptions? options = null,
        CancellationToken ct = default) =>
        Read(new Channel(stream), format, options, ct);

    /// <summary>Takes an edge for each pair of ids, of which there may be 2^30 - 1.</summary>
    /// <param name="sources">One end of each edge.</param>
    /// <param name="targets">The other.</param>
    public void SetEdges(ReadOnlySpan<long> sources, ReadOnlySpan<long> targets)
    {
        SparseMatrix.CheckLength(targets.Length, nameof(targets), sources.Length, nameof(sources));
        fixed (long* first = sources, second = targets)
        {
            nint from = (nint)first;
            nint to = (nint)second;
            int count = sources.Length;
            Replace(counter => ashlar_triangle_counter_set_host_edges(counter, from, to, count));
        }
    }

    /// <summary>Does the same from buffers on the counter's device.</summary>
    /// <param name="sources">One end of each edge.</param>
    /// <param name="targets">The other.</param>
    public void SetEdges(DeviceBuffer<long> sources, DeviceBuffer<long> targets) => Replace(counter =>
    {
        using Lease from = DeviceBuffer<long>.Lease(sources), to = DeviceBuffer<long>.Lease(targets);
        return ashlar_triangle_counter_set_edges(counter, from, to);
    });

    /// <summary>Takes an edge for each value of a matrix that is not zero. A vertex's id is its row.</summary>
    /// <typeparam name="T">The element type.</typeparam>
    /// <param name="matrix">A square matrix on the counter's device.</param>
    public void SetMatrix<T>(ISparseMatrix<T> matrix)
        where T : unmanaged, INumberBase<T> => Replace(counter =>
        {
            using Lease source = MatrixCore<T>.Lease(matrix);
            return ashlar_triangle_counter_set_matrix(counter, source);
        });

    /// <summary>Numbers the vertices, cleans the edges and orients them, on the device.</summary>
    public void SetupData() => Call((counter, _) => ashlar_triangle_counter_setup(counter));

    /// <summary>Counts the triangles.</summary>
    public long Count() => Get(ASHLAR_COUNTER_TRIANGLES);

    /// <summary>Counts the triangles at each vertex. They are found by intersection, whatever the algorithm.</summary>
    public long[] CountPerVertex() => PerVertex<long>(ASHLAR_VERTEX_TRIANGLES);

    /// <summary>
    /// For each vertex, the share of the pairs of its neighbours that an edge joins; 0 with fewer than two.
    /// </summary>
    public double[] ClusteringCoefficients() => PerVertex<double>(ASHLAR_VERTEX_CLUSTERING);

    /// <summary>Releases the counter and its copy of the graph.</summary>
    public void Dispose() => _native.Dispose();

    private Lease Self() => _native.Lease("TriangleCounter");

    /// <summary>Gets what an export that takes the counter writes to an output.</summary>
    private nint Call(Func<nint, nint, int> export) => Errors.Create(result =>
    {
        using Lease self = Self();
        return export(self, result);
    });

    private long Get(int property) => Call((counter, result) => ashlar_triangle_counter_get(counter, property, result));

    private void Replace(Func<nint, int> export)
    {
        Call((counter, _) => export(counter));
        _vertexIds = null;
    }

    private void Read(Channel channel, EdgeListFormat format, ReadOptions? options, CancellationToken ct) =>
        Replace(counter =>
    {
        channel.Read(options, (source, _) => ashlar_triangle_counter_read(counter, source, (int)format), ct);
        return ASHLAR_OK;
    });

    private TValue[] PerVertex<TValue>(int property)
        where TValue : unmanaged
    {
        var results = new TValue[Get(ASHLAR_COUNTER_VERTICES)];
        Call((counter, _) =>
        {
            fixed (TValue* address = results)
            {
                return ashlar_triangle_counter_vertices(counter, property, (nint)address, results.Length);
            }
        });
        return results;
    }
}
