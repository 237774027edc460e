using System.Diagnostics;
using static Ashlar.Benchmarks.Report;

namespace Ashlar.Benchmarks;

/// <summary>What one awaited product on a tiny matrix costs, by the host's clock.</summary>
internal static class CallSuite
{
    private const int Rows = 1000, PerRow = 7, WarmUpRounds = 20, Rounds = 20, CallsPerRound = 1000;

    public static async Task Run(Report report)
    {
        CudaDevice device = CudaDevice.GetCurrent();
        if (device.Backend != DeviceBackend.Cuda)
        {
            throw new InvalidOperationException($"dotnet-call needs a GPU: {device.SelectionReason}");
        }

        var random = new Random(1);
        int[] offsets = [.. Enumerable.Range(0, Rows + 1).Select(row => row * PerRow)];
        int[] columns = [.. Enumerable.Range(0, Rows * PerRow).Select(_ => random.Next(Rows))];
        double[] values = [.. columns.Select(_ => (2 * random.NextDouble()) - 1)];
        double[] input = [.. Enumerable.Range(0, Rows).Select(_ => (2 * random.NextDouble()) - 1)];

        using var a = SparseMatrix.FromCsr<double>(Rows, Rows, offsets, columns, values);
        using var x = DeviceBuffer.From<double>(input);
        using var y = new DeviceBuffer<double>(Rows);
        using var stream = new CudaStream();
        var empty = new EmptyKernel(device.DeviceId);
        nint handle = stream.Handle;

        // The two take turns, so that both see the same clocks and the same neighbours.
        List<double> calls = [], floors = [];
        for (int round = -WarmUpRounds; round < Rounds; round++)
        {
            if (round == 0)
            {
                calls.Clear();
                floors.Clear();
            }

            for (int call = 0; call < CallsPerRound; call++)
            {
                long start = Stopwatch.GetTimestamp();
                await SparseLinearAlgebra.SpMVAsync(a, x, y, stream: stream);
                calls.Add(MillisecondsSince(start));
            }

            empty.Enter();
            for (int call = 0; call < CallsPerRound; call++)
            {
                long start = Stopwatch.GetTimestamp();
                empty.Run(handle);
                floors.Add(MillisecondsSince(start));
            }

            EmptyKernel.Leave();
        }

        double[] exact =
        [
            .. Enumerable.Range(0, Rows).Select(
                row => Enumerable.Range(row * PerRow, PerRow).Sum(i => values[i] * input[columns[i]])),
        ];
        double error = Math.Sqrt(
            y.ToArray()
                .Zip(exact, (got, wanted) => Math.Pow(got - wanted, 2))
                .Sum() / exact.Sum(value => value * value));
        double ms = Median(calls);
        double floorMs = Median(floors);
        Console.WriteLine(
            $"{device.Name}: awaited SpMVAsync {ms * 1e3:F2} us, empty kernel {floorMs * 1e3:F2} us, ratio "
                + $"{floorMs / ms:F3}, error {error:0e0}");
        report.Add("spmv-async-1000x7-f64", ms, error, [], new() { ["floor_ms"] = floorMs });
    }
}
