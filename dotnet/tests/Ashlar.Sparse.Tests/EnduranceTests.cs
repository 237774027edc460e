using System.Diagnostics;
using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public class EnduranceTests
{
    [Fact]
    public async Task SixteenThreadsShareMatricesWhileTheCollectorRuns()
    {
        const int Size = 20_000, Rounds = 12;
        using CsrMatrix<double> a = Identity(Size);
        using var plan = new SpmvPlan<double>(a, new() { Operation = MatrixOperation.Transpose });
        using var solver =
            new IterativeSolver<double>(a, new() { Preconditioner = Preconditioner.Jacobi, Restart = 2 });
        using DeviceBuffer<double> ones = Filled(Size, 1), total = Filled(Size, 0);
        void Work(int thread)
        {
            for (int round = 0; round < Rounds; round++)
            {
                // Both are left to the collector.
                CudaStream stream = new();
                DeviceBuffer<double> own = new(Size);
                own.Clear(stream);
                Action[] ways =
                [
                    () => SpMV(a, ones, own, stream: stream),
                    () => plan.Execute(ones, own, stream),
                    () => SpMM(a, ones, own, 1, transpose: true, stream: stream),
                    () => SpSV(a, ones, own, stream: stream),
                    () => solver.Solve(ones, own),
                ];
                ways[(thread + round) % ways.Length]();
                SpMV(a, own, total, beta: 1, stream: stream);
                // The same values, so every cache is renewed under the others' feet.
                if (round == thread % Rounds)
                {
                    a.Values.CopyFrom(ones, stream);
                    a.ColIndices.CopyFrom([0], stream);
                }
            }
        }

        Task all = Task.WhenAll(
            Enumerable.Range(0, 16).Select(
                thread => Task.Factory.StartNew(() => Work(thread), TaskCreationOptions.LongRunning)));
        while (await Task.WhenAny(all, Task.Delay(1)) != all)
        {
            Collect();
        }

        await all;
        Assert.All(total.ToArray(), value => Assert.Equal(16 * Rounds, value, 1e-6));
    }

    /// <summary>A leak of one small block a round would add 30 MB.</summary>
    [Fact]
    public void AMillionRoundsLeaveMemoryFlat()
    {
        Assert.SkipWhen(OnGpu, "On a GPU this takes minutes, and the Rust suite watches the card's memory instead.");
        static long After(int rounds)
        {
            double[] y = new double[4];
            for (int round = 0; round < rounds; round++)
            {
                using BsrMatrix<double> a = Small();
                using DeviceBuffer<double> x = DeviceBuffer.From<double>([1, 1, 1, round]), product = new(4);
                SpMV(a, x, product);
                product.CopyTo(y);
            }

            Assert.Equal(7 + (8 * (rounds - 1)), y[3]);
            Collect();
            GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
            using var self = Process.GetCurrentProcess();
            return self.WorkingSet64;
        }

        long before = After(50_000);
        Assert.InRange(After(1_000_000) - before, long.MinValue, 8 << 20);
    }
}
