namespace NVMathNet.Tests;

public class VectorTests
{
    [Fact]
    public void ElementsAreMappedAndReduced()
    {
        using DeviceBuffer<float> x = DeviceBuffer.From<float>([-16, 4]), y = new(2), z = new(2);
        Assert.Equal([-16, 4, 20], [VectorOps.Min(x), VectorOps.Max(x), VectorOps.Norm1(x)]);
        VectorOps.Abs(x, y);
        VectorOps.Sqrt(y, y);
        VectorOps.Minimum(x, y, z);
        Assert.Equal([-16, 2], z.ToArray());
        VectorOps.Reciprocal(y, y);
        VectorOps.Maximum(x, y, z);
        Assert.Equal([0.25f, 4], z.ToArray());
    }

    [Fact]
    public void ASeedFixesRandomValues()
    {
        using DeviceBuffer<double> x = new(100), y = new(100);
        VectorOps.FillRandom(x, -1);
        VectorOps.FillRandom(y, -1);
        Assert.Equal(x.ToArray(), y.ToArray());
        VectorOps.FillRandom(y, 1);
        Assert.Empty(x.ToArray().Intersect(y.ToArray()));
    }

    [Fact]
    public void IntegersAreFilledConvertedScatteredAndCopied()
    {
        using DeviceBuffer<long> longs = new(3), copy = new(3);
        using DeviceBuffer<int> places = new(2);
        using var halves = DeviceBuffer.From<double>([1.5, 0.5]);
        using var values = DeviceBuffer.From<long>([7, 8]);
        VectorOps.Fill(longs, long.MaxValue - 1);
        VectorOps.Convert(halves, places);
        VectorOps.Scatter(values, places, longs);
        copy.CopyFrom(longs);
        Assert.Equal([8, long.MaxValue - 1, 7], copy.ToArray());
        using DeviceBuffer<short> shorts = new(1);
        Assert.Throws<NotSupportedException>(() => VectorOps.Fill(shorts, (short)1));
    }
}
