using System.Runtime.CompilerServices;
using NVMathNet.Interop;
using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public class LifetimeTests
{
    [Fact]
    public void DisposalInAnyOrderLeavesTheResultAndFreesEverything()
    {
        using var memory = new CountingManager();
        foreach (int[] order in Permutations([0, 1, 2, 3, 4]))
        {
            BsrMatrix<double> a = Small();
            SpmvPlan<double> plan = new(a);
            DeviceBuffer<double> x = Filled(4, 1);
            CudaStream stream = new();
            using DeviceBuffer<double> y = Filled(4, 0);
            plan.Execute(x, y, stream);
            IDisposable[] owned = [a, a.Values, plan, x, stream];
            Array.ForEach([.. order, .. order], index => owned[index].Dispose());
            Assert.Equal([3, 7, 11, 15], y.ToArray());
            Assert.Equal(1, memory.Live);
        }
    }

    [Fact]
    public void AChildOutlivesWhatItWasMadeFrom()
    {
        BsrMatrix<double> a = Small();
        using var plan = new SpmvPlan<double>(a);
        using DeviceBuffer<double> x = a.Values.Slice(0, 4), y = new(4);
        a.Dispose();
        plan.Execute(x, y);
        Assert.Equal([5, 11, 39, 53], y.ToArray());
    }

    [Fact]
    public void FinalizersAloneReleaseEverything()
    {
        using var memory = new CountingManager();
        ISparseMatrix<double>? handedOver = null;
        double[] result = [];
        OnAnotherThread(() => handedOver = Small());
        OnAnotherThread(() =>
        {
            var y = new DeviceBuffer<double>(4);
            new SpmvPlan<double>(handedOver!).Clone().Execute(Filled(4, 1), y, new CudaStream());
            result = y.ToArray();
            handedOver = null;
        });
        Collect();
        Assert.Equal([3, 7, 11, 15], result);
        Assert.Equal(0, memory.Live);
    }

    [Fact]
    public async Task CollectionInMidCallDoesNoHarm()
    {
        using var memory = new CountingManager();
        using var stop = new CancellationTokenSource();
        Task collector = Task.Run(() =>
        {
            while (!stop.IsCancellationRequested)
            {
                Collect();
                Thread.Sleep(1);
            }
        });
        using DeviceBuffer<double> y = Filled(100_000, 0);
        for (int round = 0; round < 40; round++)
        {
            AddOnesFromGarbage(y);
        }

        await stop.CancelAsync();
        await collector;
        Assert.All(y.ToArray().Distinct(), value => Assert.Equal(40, value));
    }

    [Fact]
    public async Task DisposalInMidCallIsAnErrorOrHarmless()
    {
        using CsrMatrix<double> a = Identity(100_000);
        using DeviceBuffer<double> x = Filled(a.Cols, 1), y = Filled(a.Rows, 0);
        using var started = new SemaphoreSlim(0);
        int finished = 0;
        Task worker = Task.Run(() =>
        {
            for (; ; finished++)
            {
                SpMV(a, x, y, beta: 1);
                started.Release();
            }
        });
        await started.WaitAsync();
        a.Dispose();
        x.Dispose();
        await Assert.ThrowsAsync<ObjectDisposedException>(() => worker);
        Assert.Equal([finished], y.ToArray().Distinct());
    }

    [Fact]
    public void AManagerGetsMemoryBackOnlyAfterItsWork()
    {
        using var memory = new CountingManager();
        using CsrMatrix<double> a = Identity();
        using var stream = new CudaStream();
        using DeviceBuffer<double> x = Filled(a.Cols, 1), y = Filled(a.Rows, 0);
        using var reused = DeviceBuffer.Wrap<double>(x.PointerAsInt, x.Length);
        memory.OnFree = () => reused.CopyFrom(new double[x.Length]);
        for (int run = 0; run < 200; run++)
        {
            SpMV(a, x, y, beta: 1, stream: stream);
        }

        x.Dispose();
        memory.OnFree = null;
        Assert.Equal([200], y.ToArray().Distinct());
    }

    [Fact]
    public void DroppedBuffersAreReclaimedWhenMemoryRunsOut()
    {
        using var memory = new CountingManager { Room = 4096 };
        for (int round = 0; round < 20; round++)
        {
            Drop(1024);
        }

        Assert.Equal(CudaError.MemoryAllocation, Assert.Throws<CudaException>(() => Drop(8192)).ErrorCode);
        Assert.Equal(0, memory.Live);
    }

    [Fact]
    public void DroppingMoreThanTheDeviceHoldsSucceeds()
    {
        for (int round = 0; round < 800; round++)
        {
            Drop(256 << 20);
        }

        Collect();
        Assert.Equal([3, 7, 11, 15], Product(Small(), [1, 1, 1, 1]));
    }

    [Fact]
    public void AManagerThatThrowsOnFreeIsLoggedNotThrown()
    {
        using var memory = new CountingManager { OnFree = () => throw new InvalidOperationException("planted") };
        List<string> messages = [];
        NVMathLog.Handler = (level, category, message) =>
        {
            messages.Add($"{level} {category} {message}");
            throw new InvalidOperationException("The handler fails too.");
        };
        new DeviceBuffer<int>(1).Dispose();
        NVMathLog.Handler = null;
        Assert.Contains("Error Memory CountingManager.Free failed: planted", messages);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Drop(long bytes) => _ = new DeviceBuffer<byte>(bytes);

    /// <summary>Fully optimised, so that the operands are unreachable as soon as they are passed.</summary>
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static void AddOnesFromGarbage(DeviceBuffer<double> y) =>
        SpMV(Identity((int)y.Length), Filled(y.Length, 1), y, beta: 1, stream: new CudaStream());

    private static void OnAnotherThread(ThreadStart action)
    {
        var thread = new Thread(action);
        thread.Start();
        thread.Join();
    }

    private static IEnumerable<int[]> Permutations(int[] items) => items.Length == 1
        ? [items]
        : items.SelectMany(
            first => Permutations([.. items.Where(item => item != first)]).Select(rest => (int[])[first, .. rest]));
}
