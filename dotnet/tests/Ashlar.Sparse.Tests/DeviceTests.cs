using NVMathNet.Interop;
using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public class DeviceTests
{
    [Fact]
    public async Task TheCurrentDeviceFlowsAcrossAwait()
    {
        CudaDevice first = CudaDevice.GetCurrent();
        Assert.Same(first, CudaDevice.Get(first.DeviceId));
        Assert.Equal($"CudaDevice({first.DeviceId})", first.ToString());
        Assert.NotEmpty(first.Name);
        Assert.NotEmpty(first.SelectionReason);
        Assert.Equal(CudaDevice.GetDriverVersion() == 0, CudaDevice.GetRuntimeVersion() == 0);
        Assert.Throws<ArgumentOutOfRangeException>("deviceId", () => CudaDevice.Get(CudaDevice.GetDeviceCount()));

        CudaDevice.Cpu.SetAsCurrent();
        await Task.Yield();
        using BsrMatrix<double> a = await Task.Run(Small);
        Assert.Equal(DeviceBackend.Cpu, a.Device.Backend);
        Assert.Equal([3, 7, 11, 15], Product(a, [1, 1, 1, 1]));
    }

    [Fact]
    public void ABorrowedStreamLeavesItsOwnerAlive()
    {
        using var owner = new CudaStream();
        var borrowed = CudaStream.FromHandle(owner.Handle);
        Assert.NotEqual(0, owner.Handle);
        Assert.Equal(owner.Handle, borrowed.Handle);
        using DeviceBuffer<double> buffer = Filled(2, 1);
        buffer.Clear(borrowed);
        borrowed.Dispose();
        owner.Synchronize();
        Assert.Equal(0, borrowed.Handle);
        Assert.Equal([0, 0], buffer.ToArray());
    }

    [Fact]
    public async Task EventsMeasureRealTime()
    {
        using var stream = new CudaStream();
        using CudaEvent start = new(disableTiming: false), end = new(disableTiming: false), untimed = new();
        Assert.Throws<InvalidOperationException>(() => end.ElapsedMilliseconds(start));
        start.Record();
        await start.SynchronizeAsync();
        Thread.Sleep(10);
        stream.WaitEvent(start);
        end.Record(stream);
        Assert.True(end.ElapsedMilliseconds(start) > 8);
        Assert.Throws<InvalidOperationException>(() => untimed.ElapsedMilliseconds(start));
        Assert.NotEqual(0, end.Handle);
    }

    [Fact]
    public async Task CallsThatAreNotAwaitedKeepTheirOrder()
    {
        using CsrMatrix<double> a = Identity();
        using DeviceBuffer<double> x = Filled(a.Cols, 1), y = Filled(a.Rows, 0);
        using CudaStream even = new(), odd = new();
        Task[] calls =
        [
            .. Enumerable.Range(0, 20).Select(call => SpMVAsync(a, x, y, beta: 2, stream: call % 2 == 0 ? even : odd)),
        ];
        Assert.Equal([(1 << 20) - 1], y.ToArray().Distinct());
        await Task.WhenAll(calls);
    }

    [Fact]
    public async Task LongWorkYieldsUnlessItsMemoryIsExposed()
    {
        Assert.SkipUnless(OnGpu, "On the CPU every call is complete when it returns.");
        using CsrMatrix<double> a = Identity(1 << 23);
        using var plan = new SpmvPlan<double>(a);
        using DeviceBuffer<double> x = Filled(a.Cols, 1), y = Filled(a.Rows, 0);
        using var stream = new CudaStream();
        Task BehindMuchWork(CancellationToken ct)
        {
            for (int run = 0; run < 499; run++)
            {
                plan.Execute(x, y, 1, 1, stream);
            }

            return plan.ExecuteAsync(x, y, 1, 1, stream, ct);
        }

        using var cancel = new CancellationTokenSource();
        Task kept = BehindMuchWork(default), abandoned = BehindMuchWork(cancel.Token);
        await cancel.CancelAsync();
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => abandoned);
        await kept;
        await stream.SynchronizeAsync();

        _ = a.Values.PointerAsInt;
        Assert.True(BehindMuchWork(default).IsCompletedSuccessfully);
        Assert.Equal([1500], y.ToArray().Distinct());
    }

    [Fact]
    public void GridsAreChecked()
    {
        var grid = new Grid2D(m: 33, n: 16, blockSizeY: 8);
        Assert.Equal((new Dim3(3, 2, 1), new Dim3(16, 8, 1)), (grid.NumBlocks, grid.ThreadsPerBlock));
        Assert.Equal((new Dim3(2, 1, 1), new Dim3(0, 1, 1)), (new Grid1D(257).NumBlocks, new Grid1D(0).NumBlocks));
        Assert.Equal((new Dim3(1, 1, 1), new Dim3(1, 1, 1)), (new Grid2D().NumBlocks, new GridXD().ThreadsPerBlock));
        Assert.Contains("zero", Assert.Throws<CudaException>(() => new Grid2D(1, 1, 0)).Message);
        Assert.Contains("overflows", Assert.Throws<CudaException>(() => new Grid1D(ulong.MaxValue)).Message);
        Assert.Contains("exceeds", Assert.Throws<CudaException>(() => new Grid2D(1, 1UL << 40)).Message);
    }
}
