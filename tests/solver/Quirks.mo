package Quirks "Ordinary models that meet a habit of OpenModelica's FMUs"
  model Echoes "Short blows that come back after a quiet while"
    parameter Real lag = 0.5;
    input Real u;
    Real blow = if time >= 0.804 and time < 0.806 then 500 else 0;
    output Real blown(start=0, fixed=true), fed(start=0, fixed=true), drifted(start=0, fixed=true);
  equation
    der(blown) = delay(blow, lag);
    der(fed) = delay(u, lag);
    der(drifted) = delay(blow, 0.1 + 0.2*time^2, 9);
  end Echoes;

  model Settled "A steady start of an output, and an output that never changes"
    parameter Real k = 2;
    input Real u;
    output Real x, gain;
  initial equation
    der(x) = 0;
  equation
    der(x) = u - k*x^3 - x;
    gain = if k > 1 then k*k else 1;
  end Settled;
end Quirks;
