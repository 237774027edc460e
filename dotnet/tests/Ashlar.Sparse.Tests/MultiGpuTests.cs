namespace NVMathNet.Tests;

/// <summary>
/// These run no kernel, so tests/platforms/drivers also runs them on a mock driver that has several GPUs.
/// </summary>
public class MultiGpuTests
{
    /// <summary>The first and the last usable device, which are the same where there is only one.</summary>
    private static MultiGpuContext Pair()
    {
        using var all = new MultiGpuContext();
        return new([all.DeviceIds[0], all.DeviceIds[^1]]);
    }

    [Fact]
    public void AContextDescribesItsDevices()
    {
        int count = CudaDevice.GetDeviceCount();
        using var all = new MultiGpuContext();
        Assert.Contains(CudaDevice.GetCurrent().DeviceId, all.DeviceIds);
        if (Environment.GetEnvironmentVariable("ASHLAR_TEST_USABLE_GPUS") is { } expected)
        {
            Assert.Equal(expected, string.Join(',', all.DeviceIds));
            Assert.True(all.CanAccessPeer(0, 1));
        }

        int last = all.DeviceCount - 1;
        Assert.Equal(all.DeviceIds[^1], all.GetDeviceId(last));
        Assert.Equal(CudaDevice.Get(all.DeviceIds[0]).Name, all.GetDeviceName(0));
        Assert.Same(all.GetStream(0), all.GetStream(0));
        Assert.False(all.CanAccessPeer(0, 0));
        all.SetDevice(last);
        Assert.Same(CudaDevice.Get(all.DeviceIds[^1]), CudaDevice.GetCurrent());

        Assert.Throws<InvalidOperationException>(() => new MultiGpuContext([]));
        Assert.Throws<ArgumentOutOfRangeException>("deviceIds", () => new MultiGpuContext([0, count]));
        Assert.Throws<ArgumentOutOfRangeException>("deviceIds", () => new MultiGpuContext([-1]));
        Assert.Throws<IndexOutOfRangeException>(() => all.GetStream(count));
    }

    [Fact]
    public async Task ActionsRunTogetherEachOnItsOwnDevice()
    {
        using MultiGpuContext pair = Pair();
        CudaDevice.Cpu.SetAsCurrent();
        using var together = new Barrier(2);
        int[] calls = [0, 0];
        void Check(int index, int id, CudaStream stream)
        {
            using var buffer = DeviceBuffer<float>.AllocAsync(3, stream);
            Assert.Equal([0, 0, 0], buffer.ToArray());
            Assert.Same(CudaDevice.Get(id), CudaDevice.GetCurrent());
            Assert.Same(CudaDevice.Get(id), buffer.Device);
            Assert.Same(pair.GetStream(index), stream);
            calls[index]++;
        }

        pair.ForEachDevice((index, id, stream) =>
        {
            Assert.True(together.SignalAndWait(TimeSpan.FromMinutes(1)));
            Check(index, id, stream);
        });
        await pair.ForEachDeviceAsync(async (index, id, stream) =>
        {
            await Task.Yield();
            Check(index, id, stream);
        });
        pair.SynchronizeAll();
        await pair.SynchronizeAllAsync();
        Assert.Equal([2, 2], calls);
        Assert.Same(CudaDevice.Cpu, CudaDevice.GetCurrent());
    }

    [Fact]
    public async Task FailuresAndCancellationReachTheCaller()
    {
        using MultiGpuContext pair = Pair(), single = new([pair.GetDeviceId(0)]);
        Assert.Throws<FormatException>(() => single.ForEachDevice((_, _, _) => throw new FormatException()));
        Assert.Equal(
            2,
            Assert.Throws<AggregateException>(
                () => pair.ForEachDevice((_, _, _) => throw new FormatException())).InnerExceptions.Count);
        await Assert.ThrowsAsync<FormatException>(
            () => pair.ForEachDeviceAsync((_, _, _) => throw new FormatException()));
        var cancelled = new CancellationToken(canceled: true);
        await Assert.ThrowsAnyAsync<OperationCanceledException>(
            () => pair.ForEachDeviceAsync((_, _, _) => throw new FormatException(), cancelled));
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => pair.SynchronizeAllAsync(cancelled));

        CudaStream stream = pair.GetStream(1);
        pair.Dispose();
        Assert.Equal((0, 2), (stream.Handle, pair.DeviceCount));
        Assert.Throws<ObjectDisposedException>(pair.SynchronizeAll);
        Assert.Throws<ObjectDisposedException>(() => pair.GetStream(0));
    }

    [Fact]
    public void APeerCopyTakesTheShorterLength()
    {
        using MultiGpuContext pair = Pair();
        pair.SetDevice(0);
        using var three = DeviceBuffer.From<decimal>([1, 2, 3]);
        pair.SetDevice(1);
        using DeviceBuffer<decimal> two = new(2), four = DeviceBuffer.From<decimal>([9, 9, 9, 9]);
        pair.CopyPeerAsync(two, 1, three, 0);
        pair.CopyPeerAsync(four, 1, three, 0, pair.GetStream(1));
        Assert.Equal([1, 2], two.ToArray());
        Assert.Equal([1, 2, 3, 9], four.ToArray());

        using DeviceBuffer<decimal> tail = four.Slice(1, 3);
        pair.CopyPeerAsync(three, 0, tail, 1);
        Assert.Equal([2, 3, 9], three.ToArray());
        Assert.Throws<ArgumentException>("src", () => pair.CopyPeerAsync(four, 1, tail, 1));
        Assert.Throws<ArgumentNullException>("dst", () => pair.CopyPeerAsync(null!, 0, tail, 1));
    }

    [Fact]
    public void ABufferMustBeWhereItsIndexSays()
    {
        using MultiGpuContext pair = Pair();
        Assert.SkipWhen(pair.GetDeviceId(0) == pair.GetDeviceId(1), "It needs two GPUs.");
        pair.SetDevice(0);
        using DeviceBuffer<int> source = new(1), target = new(1);
        Assert.Throws<ArgumentException>("dst", () => pair.CopyPeerAsync(target, 1, source, 0));
    }
}
