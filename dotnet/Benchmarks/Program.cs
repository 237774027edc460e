// The dotnet-call suite: what one awaited product on a tiny matrix costs, by the host's clock.
using System.Diagnostics;
using System.Text.Json.Nodes;
using Ashlar.Benchmarks;
using NVMathNet;
using NVMathNet.Sparse;

const int Rows = 1000, PerRow = 7, WarmUpRounds = 20, Rounds = 20, CallsPerRound = 1000;

if (args is not ([] or ["--json", _]))
{
    Console.Error.WriteLine("usage: Benchmarks [--json FILE]");
    return 1;
}

CudaDevice device = CudaDevice.GetCurrent();
if (device.Backend != DeviceBackend.Cuda)
{
    Console.Error.WriteLine($"dotnet-call needs a GPU: {device.SelectionReason}");
    return 1;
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

double[] exact = [.. Enumerable.Range(0, Rows).Select(row => Enumerable.Range(row * PerRow, PerRow).Sum(i => values[i] * input[columns[i]]))];
double error = Math.Sqrt(y.ToArray().Zip(exact, (got, wanted) => Math.Pow(got - wanted, 2)).Sum() / exact.Sum(value => value * value));
(double ms, double floorMs) = (Median(calls), Median(floors));
Console.WriteLine($"{device.Name}: awaited SpMVAsync {ms * 1e3:F2} us, empty kernel {floorMs * 1e3:F2} us, ratio {floorMs / ms:F3}, error {error:0e0}");
if (args is [_, string path])
{
    var line = new JsonObject
    {
        ["suite"] = "dotnet-call",
        ["case"] = "spmv-async-1000x7-f64",
        ["device"] = device.Name,
        ["ms"] = ms,
        ["floor_ms"] = floorMs,
        ["error"] = error,
    };
    File.AppendAllLines(path, [line.ToJsonString()]);
}

return error < 1e-12 ? 0 : 1;

static double MillisecondsSince(long start) => (Stopwatch.GetTimestamp() - start) * 1e3 / Stopwatch.Frequency;

static double Median(List<double> samples) => samples.Order().ElementAt(samples.Count / 2);
