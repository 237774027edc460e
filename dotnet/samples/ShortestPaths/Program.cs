// Shortest paths by min-plus products: a step gives each vertex the least, over the edges that enter it, of the
// edge's length plus its source's distance. That is one segmented reduction, written once for each device.
using NVMathNet;
using NVMathNet.Sparse;

const string Step = """
    #define BUFFERS const int* sources, const float* lengths, const float* before, float* after
    __device__ float identity() { return __int_as_float(0x7f800000); }
    __device__ float fetch(int vertex, int local, int edge, BUFFERS) { return lengths[edge] + before[sources[edge]]; }
    __device__ float reduce(float a, float b) { return fminf(a, b); }
    __device__ void keep(int vertex, float least, BUFFERS) { after[vertex] = fminf(least, before[vertex]); }
    """;

// Row v lists the edges that enter vertex v.
int[] sources = [0, 2, 0, 1, 2, 3];
float[] lengths = [4, 1, 1, 2, 7, 3];
using var graph = SparseMatrix.FromCsr<float>(5, 5, [0, 0, 2, 3, 5, 6], sources, lengths);
var kernel = new CsrLightKernel();
kernel.Init(graph.RowOffsets);

float[] start = [0, .. Enumerable.Repeat(float.PositiveInfinity, (int)graph.Rows - 1)];
float[] distances = graph.Device.Backend == DeviceBackend.Cuda ? OnGpu() : OnCpu();
Console.WriteLine($"Distances from vertex 0: {string.Join(", ", distances)}");

float[] OnGpu()
{
    using DeviceBuffer<float> even = DeviceBuffer.From<float>(start), odd = new(graph.Rows);
    CudaFunctions onGraph = new CudaFunctions(Step).Input(graph.ColIndices).Input(graph.Values);
    DeviceBuffer<float> before = even;
    DeviceBuffer<float> after = odd;
    for (int step = 1; step < graph.Rows; step++, (before, after) = (after, before))
    {
        kernel.ReduceAllSegments(graph.RowOffsets, onGraph.Input(before).Output(after));
    }

    return before.ToArray();
}

float[] OnCpu()
{
    (float[] before, float[] after) = (start, new float[graph.Rows]);
    for (int step = 1; step < graph.Rows; step++, (before, after) = (after, before))
    {
        kernel.ReduceAllSegments(
            graph.RowOffsets,
            fetch: (vertex, local, edge) => lengths[edge] + before[sources[edge]],
            reduction: MathF.Min,
            keep: (vertex, least) => after[vertex] = MathF.Min(least, before[vertex]),
            identity: float.PositiveInfinity);
    }

    return before;
}
