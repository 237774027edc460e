using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

/// <summary>Each test ends by checking that the device still multiplies.</summary>
public sealed class ErrorTests : IDisposable
{
    private readonly BsrMatrix<double> _a = Small();
    private readonly DeviceBuffer<double> _x = Filled(4, 1);
    private readonly DeviceBuffer<double> _y = Filled(4, 9);

    public void Dispose()
    {
        Assert.Equal([9, 9, 9, 9], _y.ToArray());
        SpMV(_a, _x, _y);
        Assert.Equal([3, 7, 11, 15], _y.ToArray());
        Array.ForEach<IDisposable>([_a, _x, _y], owned => owned.Dispose());
    }

    [Fact]
    public void NullsAreNamed()
    {
        Assert.Throws<ArgumentNullException>("matrix", () => SpMV(null!, _x, _y));
        Assert.Throws<ArgumentNullException>("x", () => SpMV(_a, null!, _y));
        Assert.Throws<ArgumentNullException>("y", () => SpMV(_a, _x, null!));
        Assert.Throws<ArgumentNullException>("matrix", () => new SpmvPlan<double>(null!));
        Assert.Throws<ArgumentNullException>(
            "rowOffsets", () => new BsrMatrix<double>(2, 2, 2, 2, null!, _a.ColIndices, _a.Values));
        Assert.Throws<ArgumentNullException>(
            "colIndices", () => new BsrMatrix<double>(2, 2, 2, 2, _a.RowOffsets, null!, _a.Values));
        Assert.Throws<ArgumentNullException>(
            "values", () => new CsrMatrix<double>(2, 2, _a.RowOffsets, _a.ColIndices, null!));
        Assert.Throws<ArgumentNullException>(
            "colOffsets", () => new CscMatrix<double>(2, 2, null!, _a.ColIndices, _a.Values));
        Assert.Throws<ArgumentNullException>(
            "values", () => new CooMatrix<double>(2, 2, _a.ColIndices, _a.ColIndices, null!));
        Assert.Throws<ArgumentNullException>("manager", () => new DeviceBuffer<double>(1, null!));
        Assert.Throws<ArgumentNullException>("stream", () => _y.CopyFrom(_x, null!));
        Assert.Throws<ArgumentNullException>("pointer", () => DeviceBuffer.Wrap<double>(0, 1));
        Assert.Throws<ArgumentNullException>("path", () => MatrixMarket.Read<double>((string)null!));
    }

    [Fact]
    public void WrongSizesAreNamed()
    {
        BsrMatrix<double> Bsr(long rows, long cols, int height, int width) =>
            new(rows, cols, height, width, _a.RowOffsets, _a.ColIndices, _a.Values);
        Assert.Throws<ArgumentOutOfRangeException>("blockRows", () => Bsr(0, 2, 2, 2));
        Assert.Throws<ArgumentOutOfRangeException>("blockCols", () => Bsr(2, 1L << 31, 2, 2));
        Assert.Throws<ArgumentOutOfRangeException>("rowBlockDim", () => Bsr(2, 2, -1, 2));
        Assert.Throws<ArgumentOutOfRangeException>("colBlockDim", () => Bsr(2, 2, 2, 0));
        Assert.Throws<ArgumentException>("rowOffsets", () => Bsr(3, 2, 2, 2));
        Assert.Throws<ArgumentException>("values", () => Bsr(2, 2, 2, 3));
        Assert.Throws<ArgumentException>(
            "colIndices", () => new CsrMatrix<double>(2, 2, _a.RowOffsets, _a.ColIndices, _a.Values));
        Assert.Throws<ArgumentOutOfRangeException>(
            "nnz", () => new CsrMatrix<double>(2, 2, _a.RowOffsets, _a.ColIndices, _a.Values, -1));
        Assert.Throws<ArgumentException>("values", () => SparseMatrix.FromCsr<double>(1, 1, [0, 1], [0], []));
        Assert.Throws<ArgumentOutOfRangeException>("length", () => new DeviceBuffer<double>(0));
        Assert.Throws<ArgumentOutOfRangeException>(
            "length", () => new DeviceBuffer<double>(long.MaxValue, allocate: false));
        Assert.Throws<ArgumentException>("x", () => SpMV(_a, _x.Slice(0, 3), _y));
        Assert.Throws<ArgumentException>("y", () => SpMV(_a, _x, _y.Slice(1, 3)));
        Assert.Contains("overlaps x", Assert.Throws<ArgumentException>("y", () => SpMV(_a, _y, _y)).Message);
    }

    [Fact]
    public void WhatIsNotSupportedSaysSo()
    {
        Assert.Contains(
            "Int32",
            Assert.Throws<NotSupportedException>(
                () => new CsrMatrix<int>(2, 2, _a.RowOffsets, _a.ColIndices, _a.ColIndices)).Message);
        Assert.Contains(
            "Decimal",
            Assert.Throws<NotSupportedException>(() => SparseMatrix.FromCsr<decimal>(0, 0, [0], [], [])).Message);
        Assert.Throws<ArgumentException>(
            "options", () => new SpmvPlan<double>(_a, new() { Algorithm = SpmvAlgorithm.Light }));
        Assert.Throws<ArgumentException>(
            "options", () => new SpmvPlan<double>(_a, new() { Policy = new(), LightKernel = new() }));
        Assert.Throws<ArgumentOutOfRangeException>(
            "blockThreads", () => new SpmvPlan<double>(_a, new() { Policy = new() { BlockThreads = 50 } }));
        Assert.Throws<ArgumentOutOfRangeException>(
            () => new SpmvPlan<double>(_a, new() { Operation = (MatrixOperation)7 }));
    }

    [Fact]
    public void DisposedObjectsAreNamed()
    {
        static TObject Disposed<TObject>(TObject value)
            where TObject : IDisposable
        {
            value.Dispose();
            return value;
        }

        static string Name(Action action) => Assert.Throws<ObjectDisposedException>(action).ObjectName;
        Assert.Equal("matrix", Name(() => SpMV(Disposed(Small()), _x, _y)));
        Assert.Equal("x", Name(() => SpMV(_a, Disposed(Filled(4, 1)), _y)));
        Assert.Equal("y", Name(() => SpMV(_a, _x, Disposed(Filled(4, 1)))));
        Assert.Equal("stream", Name(() => SpMV(_a, _x, _y, stream: Disposed(new CudaStream()))));
        Assert.Equal(
            "values",
            Name(() => _ = new CsrMatrix<double>(2, 2, _a.RowOffsets, _a.ColIndices, Disposed(Filled(2, 1)))));
        Assert.Equal("SpmvPlan", Name(() => Disposed(new SpmvPlan<double>(_a)).Execute(_x, _y)));
        Assert.Equal("DeviceBuffer", Name(() => Disposed(Small()).Values.Clear()));
        Assert.Equal("CudaEvent", Name(() => Disposed(new CudaEvent()).Record()));
        Assert.Equal("PinnedBuffer", Name(() => _ = Disposed(new PinnedBuffer<int>(1)).Span));
    }

    [Theory]
    [InlineData(new[] { 1, 1, 2 }, new[] { 0, 1 }, "rowOffsets[0] is 1, but offsets must start at 0")]
    [InlineData(new[] { 0, 3, 2 }, new[] { 0, 1 }, "rowOffsets[2] is 2, but offsets must not decrease")]
    [InlineData(
        new[] { 0, 1, 1 },
        new[] { 0, 1 },
        "rowOffsets[2] is 1, but the last offset must be the number of stored blocks, 2")]
    [InlineData(new[] { 0, 1, 2 }, new[] { 0, 2 }, "colIndices[1] is 2, which is out of range for 2 block columns")]
    [InlineData(new[] { 0, 1, 2 }, new[] { -1, 5 }, "colIndices[0] is -1")]
    public async Task TheFirstUseNamesTheFirstOffender(int[] offsets, int[] columns, string message)
    {
        using var bad = new BsrMatrix<double>(
            2, 2, 2, 2, DeviceBuffer.From<int>(offsets), DeviceBuffer.From<int>(columns), Filled(8, 1));
        Assert.StartsWith(message, (await Assert.ThrowsAsync<ArgumentException>(() => SpMVAsync(bad, _x, _y))).Message);
        Assert.StartsWith(message, Assert.Throws<ArgumentException>(() => new SpmvPlan<double>(bad)).Message);
        Assert.StartsWith(message, Assert.Throws<ArgumentException>(bad.ToCsr).Message);
    }

    [Fact]
    public async Task ACancelledTokenQueuesNothing() =>
        await Assert.ThrowsAnyAsync<OperationCanceledException>(
            () => SpMVAsync(_a, _x, _y, ct: new CancellationToken(canceled: true)));

    [Fact]
    public async Task DevicesDoNotMix()
    {
        Assert.SkipUnless(OnGpu, "It needs a GPU beside the CPU.");
        using DeviceBuffer<double> onCpu = await Task.Run(() =>
        {
            CudaDevice.Cpu.SetAsCurrent();
            return Filled(4, 1);
        });
        Assert.Contains("is on the CPU", Assert.Throws<ArgumentException>("x", () => SpMV(_a, onCpu, _y)).Message);
    }
}
