// Prunes a layer of half-precision weights by blocks, and compares its time and its result with the whole layer's.
using NVMathNet;
using NVMathNet.Sparse;

const int Side = 32, Batch = 256, Runs = 5;
const double KeptShare = 0.1;

int size = 2048;
if (args.Length > 1
    || (args is [string text] && !(int.TryParse(text, out size) && size is >= Side and <= 32768 && size % Side == 0)))
{
    Console.Error.WriteLine($"usage: PrunedLayer [SIZE], where the size is a multiple of {Side} up to 32768");
    return 1;
}

// As in a trained layer, a few blocks hold most of the weight.
var random = new Random(1);
int blocks = size / Side;
Half[][] weights =
    [.. Enumerable.Range(0, blocks * blocks).Select(_ => Noise(Side * Side, Math.Pow(random.NextDouble(), 20)))];
double[] squares = [.. weights.Select(block => block.Sum(weight => (double)weight * (double)weight))];
double least = squares.OrderDescending().ElementAt((int)(KeptShare * squares.Length));

using var input = DeviceBuffer.From<Half>(Noise(size * Batch, 1));
(double wholeMs, Half[] whole) = Run(_ => true);
(double prunedMs, Half[] pruned) = Run(block => squares[block] >= least);
double lost = Math.Sqrt(
    whole.Zip(pruned, (a, b) => Math.Pow((double)a - (double)b, 2)).Sum() / whole.Sum(a => (double)a * (double)a));

Console.WriteLine($"{CudaDevice.GetCurrent().Name}: {size} x {size} weights, a batch of {Batch}");
Console.WriteLine($"Every block   {wholeMs:F3} ms");
Console.WriteLine($"The largest {KeptShare:P0}  {prunedMs:F3} ms, which changes the result by {lost:P1}");
return 0;

Half[] Noise(int count, double scale) =>
    [.. Enumerable.Range(0, count).Select(_ => (Half)(scale * (random.NextDouble() - 0.5)))];

(double Milliseconds, Half[] Output) Run(Func<int, bool> keeps)
{
    int[] kept = [.. Enumerable.Range(0, weights.Length).Where(keeps)];
    using var layer = new AssemblyPlan<Half>(
        blocks,
        blocks,
        Side,
        Side,
        [.. kept.Select(block => block / blocks)],
        [.. kept.Select(block => block % blocks)]);
    layer.Assemble([.. kept.SelectMany(block => weights[block])]);

    using var plan = new SpmmPlan<Half>(layer.Matrix);
    using var output = new DeviceBuffer<Half>(size * Batch);
    DenseView<Half> b = new(input, size, Batch, DenseLayout.RowMajor);
    DenseView<Half> c = new(output, size, Batch, DenseLayout.RowMajor);
    using CudaEvent start = new(disableTiming: false), end = new(disableTiming: false);
    plan.Execute(b, c);
    start.Record();
    for (int run = 0; run < Runs; run++)
    {
        plan.Execute(b, c);
    }

    end.Record();
    end.Synchronize();
    return (end.ElapsedMilliseconds(start) / Runs, output.ToArray());
}
