namespace NVMathNet.Tests;

public class TriangleTests
{
    [Theory]
    [InlineData(TriangleAlgorithm.Auto)]
    [InlineData(TriangleAlgorithm.SpGemm)]
    [InlineData(TriangleAlgorithm.MaskedSpGemm)]
    [InlineData(TriangleAlgorithm.Intersection)]
    public void TrianglesAreCountedUnderTheCallersIds(TriangleAlgorithm algorithm)
    {
        using var counter = TriangleCounter.Create(algorithm);
        Assert.Throws<InvalidOperationException>(() => counter.Count());
        counter.SetEdges([10, 10, 20, 20, 30, -7], [20, 30, 30, 20, 10, 10]);
        counter.SetupData();
        Assert.Equal((1, 4), (counter.Count(), counter.NumEdges));
        Assert.Equal([-7, 10, 20, 30], counter.VertexIds.ToArray());
        Assert.Equal([0, 1, 1, 1], counter.CountPerVertex());
        Assert.Equal([0, 1 / 3.0, 1, 1], counter.ClusteringCoefficients());
        counter.SetEdges([], []);
        Assert.Equal((0, 0, 0), (counter.Count(), counter.VertexIds.Length, counter.CountPerVertex().Length));
    }

    [Fact]
    public void GraphsComeFromStreamsBuffersAndMatrices()
    {
        var counter = TriangleCounter.Create();
        counter.ReadData(new MemoryStream([.. "1 2\n2 3\n3 1\n"u8]));
        Assert.Equal([1, 2, 3], counter.VertexIds.ToArray());
        using DeviceBuffer<long> sources = DeviceBuffer.From<long>([5]), targets = DeviceBuffer.From<long>([6]);
        counter.SetEdges(sources, targets);
        Assert.Equal([5, 6], counter.VertexIds.ToArray());
        using BsrMatrix<double> a = Support.Small();
        counter.SetMatrix(a);
        Assert.Equal(2, counter.NumEdges);
        Assert.Throws<ArgumentException>("targets", () => counter.SetEdges([1], []));
        Assert.Throws<FileNotFoundException>(() => counter.ReadData("no-such-file.tsv"));
        Assert.Throws<ArgumentOutOfRangeException>("algorithm", () => TriangleCounter.Create((TriangleAlgorithm)9));
        counter.Dispose();
        Assert.Throws<ObjectDisposedException>(() => counter.VertexIds);
    }
}
