using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public sealed class SegmentTests : IDisposable
{
    private readonly DeviceBuffer<int> _offsets = DeviceBuffer.From([0, 3, 3, 5]);
    private readonly CsrLightKernel _kernel = new();

    public void Dispose() => _offsets.Dispose();

    [Theory]
    [InlineData(SegmentReduction.Sum, new long[] { -2, 0, 9 })]
    [InlineData(SegmentReduction.Product, new long[] { -10, 1, 20 })]
    [InlineData(SegmentReduction.Min, new long[] { -5, long.MaxValue, 4 })]
    [InlineData(SegmentReduction.Max, new long[] { 2, long.MinValue, 5 })]
    [InlineData(SegmentReduction.AbsSum, new long[] { 8, 0, 9 })]
    [InlineData(SegmentReduction.AbsMax, new long[] { 5, 0, 5 })]
    [InlineData(SegmentReduction.SumOfSquares, new long[] { 30, 0, 41 })]
    public void BuiltInReductionsKnowTheirIdentity(SegmentReduction reduction, long[] expected)
    {
        using DeviceBuffer<long> values = DeviceBuffer.From<long>([1, -5, 2, 4, 5]);
        using DeviceBuffer<long> results = DeviceBuffer.From<long>([7, 7, 7]);
        _kernel.ReduceSegments(_offsets, begin: 2, end: 3, values, results, reduction);
        Assert.Equal([7, 7, expected[2]], results.ToArray());
        _kernel.ReduceAllSegments(_offsets, values, results, reduction);
        Assert.Equal(expected, results.ToArray());
    }

    [Fact]
    public void SettingsAreCheckedAndReset()
    {
        Assert.Equal(
            ("Light", LightThreadsMapping.Automatic, 32),
            (CsrLightKernel.KernelType, _kernel.ThreadsMapping, _kernel.ThreadsPerSegment));
        _kernel.Init(_offsets);
        Assert.Throws<ArgumentOutOfRangeException>(() => _kernel.ThreadsPerSegment = 3);
        Assert.Throws<ArgumentOutOfRangeException>(() => _kernel.ThreadsMapping = (LightThreadsMapping)9);
        Assert.Equal("Automatic mapping, 2 threads per segment", _kernel.Setup);
        _kernel.Reset();
        Assert.Equal(new CsrLightKernel().Setup, _kernel.Setup);
        using DeviceBuffer<short> shorts = new(5);
        Assert.Throws<NotSupportedException>(
            () => _kernel.ReduceAllSegments(_offsets, shorts, shorts, SegmentReduction.Sum));
    }

    [Fact]
    public void DelegatesRunAndTheirExceptionsComeBack()
    {
        var kept = new (int Sum, int Last)[3];
        _kernel.ReduceAllSegments<(int, int)>(
            _offsets,
            (segment, local, global) => (segment + local, global),
            (a, b) => (a.Item1 + b.Item1, Math.Max(a.Item2, b.Item2)),
            (segment, result) => kept[segment] = result, (0, -1));
        Assert.Equal([(3, 2), (0, -1), (5, 4)], kept);
        Assert.Throws<DivideByZeroException>(
            () => _kernel.ReduceSegments(_offsets, 0, 1, (segment, _, _) => 1 / segment, int.Max, (_, _) => { }, 0));
        Assert.Throws<ArgumentOutOfRangeException>(
            "end", () => _kernel.ReduceSegments(_offsets, 0, 4, (_, _, _) => 1, int.Max, (_, _) => { }, 0));
    }

    [Fact]
    public void CudaSourceRunsOnAGpuAndReportsItsErrors()
    {
        const string Source = """
            __device__ int identity() { return 100; }
            __device__ int fetch(int, int, int global, const int* in, int*) { return in[global]; }
            __device__ int reduce(int a, int b) { return min(a, b); }
            __device__ void keep(int segment, int least, const int*, int* out) { out[segment] = least; }
            """;
        using DeviceBuffer<int> values = DeviceBuffer.From([4, 2, 3, 9, 8]), results = new(3);
        void Run(string source) =>
            _kernel.ReduceAllSegments(_offsets, new CudaFunctions(source).Input(values).Output(results));
        if (!OnGpu)
        {
            Assert.Throws<NotSupportedException>(() => Run(Source));
            return;
        }

        Assert.Contains(
            "\"no_such_name\" is undefined",
            Assert.Throws<ArgumentException>(() => Run(Source.Replace("100", "no_such_name"))).Message);
        Run(Source);
        Assert.Equal([2, 100, 8], results.ToArray());
    }
}
